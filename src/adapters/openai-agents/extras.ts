import { isObject, type JsonObject } from "../../shared/json.js";

/** What the SDK's items hold beyond a transcript's fields. It is kept on a block or message, as `openaiAgents`. */
export interface Extras {
  /** The other fields of the item. */
  item?: JsonObject;
  /** The other fields of the content part. */
  part?: JsonObject;
  /** The part belongs to the same item as the one before. */
  continues?: boolean;
  /** The item's id may be sent only along with the reasoning of its answer. */
  needsReasoning?: boolean;
  /** A call's arguments as the model wrote them, if that is not how JSON.stringify would. */
  source?: string;
  /** How a result's output was given, if not as a list of parts. */
  form?: "string" | "text";
}

export function extrasOf(holder: object): Extras {
  return "openaiAgents" in holder && isObject(holder.openaiAgents) ? holder.openaiAgents : {};
}

export function withExtras<T extends object>(holder: T, extras: Extras): T {
  return { ...holder, openaiAgents: { ...extrasOf(holder), ...extras } };
}

/** The block that holds an item with no counterpart in a transcript, such as a hosted tool's call. */
export const OPAQUE = "openaiAgentsItem";
