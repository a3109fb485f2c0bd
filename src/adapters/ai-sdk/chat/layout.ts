import { isToolUIPart } from "ai";
import { isSameJson, type JsonObject } from "../../../shared/json.js";
import type { Part } from "./parts.js";

/** The fields that can be large, and that the messages for the model mostly hold already. */
const CONTENT = ["text", "url", "input", "output"];

/** A part as it is stored. It lacks the fields in `stored`, which are those of the part of its kind at the same place. */
export interface Slot {
  part: JsonObject;
  stored?: string[];
}

/** Gives, for each part in turn, the next of the same kind in `others`. */
function counterparts(others: readonly Part[]): (part: Part) => JsonObject | undefined {
  const kindOf = (part: Part): string => (isToolUIPart(part) ? `call ${part.toolCallId}` : part.type);
  const byKind = new Map<string, Part[]>();
  for (const other of others.toReversed()) {
    const kind = kindOf(other);
    if (!byKind.get(kind)?.push(other)) byKind.set(kind, [other]);
  }
  return (part) => byKind.get(kindOf(part))?.pop();
}

/** The parts that a client has, without the content that `derived` has too. */
export function layoutOf(parts: readonly Part[], derived: readonly Part[]): Slot[] {
  const counterpartOf = counterparts(derived);
  return parts.map((whole) => {
    const other = counterpartOf(whole);
    const part: JsonObject = { ...whole };
    const stored = CONTENT.filter((name) => part[name] !== undefined && isSameJson(part[name], other?.[name]));
    for (const name of stored) delete part[name];
    return stored.length > 0 ? { part, stored } : { part };
  });
}

/** The reverse of `layoutOf`. */
export function filledIn(layout: readonly Slot[], derived: readonly Part[]): Part[] {
  const counterpartOf = counterparts(derived);
  return layout.map(({ part, stored = [] }) => {
    const other = counterpartOf(part as Part);
    return { ...part, ...Object.fromEntries(stored.map((name) => [name, other?.[name]])) } as Part;
  });
}
