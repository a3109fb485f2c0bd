import {
  aFlag,
  aName,
  aNumber,
  anObject,
  aString,
  expecting,
  fields,
  oneOf,
  type Rule,
} from "../shared/field-rules.js";
import { isObject } from "../shared/json.js";

// What a host's message must be.

export const anyBlock: Rule = fields({ type: aString });
export const completeCall: Rule = fields({ id: aString, name: aName, arguments: anObject });
export const fieldsOfBlock: ReadonlyMap<string, Rule> = new Map([
  ["text", fields({ text: aString })],
  ["image", fields({ data: aString, mimeType: aString })],
  ["thinking", fields({ thinking: aString })],
]);

const content = expecting(
  "a string or an array of blocks",
  (value) => typeof value === "string" || Array.isArray(value),
);
const count = expecting("a number that is not negative", (value) => typeof value === "number" && value >= 0);
const timestamp = aNumber;

const BY_ROLE = new Map<unknown, Rule>([
  ["user", fields({ content }, { timestamp })],
  [
    "assistant",
    fields(
      { content },
      {
        timestamp,
        api: aString,
        provider: aString,
        model: aString,
        cacheLife: count,
        stopReason: oneOf("stop", "length", "toolUse", "error", "aborted", "deferred"),
        usage: fields({}, { input: count, output: count, cacheRead: count, cacheWrite: count }),
      },
    ),
  ],
  ["toolResult", fields({ content, toolCallId: aString }, { timestamp, toolName: aString, isError: aFlag })],
  ["custom", fields({ content, customType: aString }, { timestamp, display: aFlag })],
  ["bashExecution", fields({ command: aString, output: aString }, { timestamp, cancelled: aFlag, truncated: aFlag })],
]);

const NO_ROLE = "expected a message whose role is user, assistant, toolResult, custom or bashExecution";

export const wholeMessage: Rule = (value) => {
  if (!isObject(value)) return [`: ${NO_ROLE}`];
  const rule = BY_ROLE.get(value.role);
  return rule ? rule(value) : [`role: ${NO_ROLE}`];
};
