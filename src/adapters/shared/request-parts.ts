import type { JsonObject } from "../../shared/json.js";

/** The schema of a tool that has none. */
export const NO_PARAMETERS: JsonObject = { type: "object", properties: {} };

/** Stands in for a block. An error would stop the conversation for as long as the block stays in its context. */
export const unsendable = ({ type }: { type: string }): string => `[${type} content that this model cannot be sent]`;
