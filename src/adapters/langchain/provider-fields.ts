import type { Block } from "../../index.js";
import { hashOf } from "../../shared/hash.js";
import type { JsonObject } from "../../shared/json.js";

/** The `langchain` field of a stored message: what Threadkeep has no field of its own for. */
export interface Extras {
  id?: string;
  name?: string;
  additional_kwargs?: JsonObject;
  response_metadata?: JsonObject;
  invalid_tool_calls?: JsonObject[];
  /** Of the content as stored. It shows whether the provider's raw copy of the answer is still true. */
  fingerprint?: string;
  /** The answer came with a Responses reasoning item. */
  hadReasoningItem?: boolean;
}

/** In `additional_kwargs`: Gemini's signatures, by call id. */
export const CALL_SIGNATURES = "__gemini_function_call_thought_signatures__";
/** In `additional_kwargs`: the Responses API's item ids, by call id. */
export const CALL_ITEM_IDS = "__openai_function_call_ids__";

/** In `additional_kwargs`: reasoning that only its own model reads. A thinking block's signature holds it as JSON. */
export const OPAQUE_REASONING = ["reasoning", "reasoning_details", "extra_content"];

export const extrasOf = (message: object): Extras => Reflect.get(message, "langchain") ?? {};

/** A database may reorder keys, so they are sorted. */
export const fingerprintOf = (content: Block[]): string =>
  hashOf(
    JSON.stringify(content, (name, value) => {
      if (name === "awaitingApproval") return undefined;
      return value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(byName)) : value;
    }),
    16,
  );

const byName = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);
