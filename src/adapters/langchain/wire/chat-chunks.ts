import type { AIMessage } from "@langchain/core/messages";
import { isObject, type JsonObject } from "../../../shared/json.js";
import { CALL_SIGNATURES } from "../provider-fields.js";
import { copyWith, type Exchange, objectAt, objectsIn } from "./wire.js";

/** Gives a reader of a completion, or of its chunks, which keeps the reasoning state and usage that LangChain drops. */
export function chatChunks({ repairs }: Exchange): (chunk: JsonObject) => void {
  const kwargs: JsonObject = {};
  const metadata: JsonObject = {};
  const details: JsonObject[] = [];
  const signatures = new Map<unknown, unknown>();
  const callIds = new Map<unknown, unknown>();
  const repair = (message: AIMessage): AIMessage =>
    copyWith(message, {
      additional_kwargs: {
        ...message.additional_kwargs,
        ...kwargs,
        ...(details.length > 0 && { reasoning_details: details }),
        ...(signatures.size > 0 && { [CALL_SIGNATURES]: Object.fromEntries(signatures) }),
      },
      response_metadata: { ...message.response_metadata, ...metadata },
    });
  return ({ id, model, choices, usage }) => {
    repairs.set(id, repair);
    if (model) metadata.model_name = model;
    if (usage) metadata.usage = usage;
    const [{ delta, message } = {}] = objectsIn(choices);
    const { reasoning_content: words, reasoning_details, extra_content, tool_calls } = objectAt(delta ?? message);
    if (typeof words === "string") kwargs.reasoning_content = `${kwargs.reasoning_content ?? ""}${words}`;
    if (isObject(extra_content)) kwargs.extra_content = extra_content;
    for (const detail of objectsIn(reasoning_details))
      if (!delta || !joins(details.at(-1), detail)) details.push({ ...detail });
    for (const call of objectsIn(tool_calls)) {
      if (call.id) callIds.set(call.index, call.id);
      const signature = objectAt(objectAt(call.extra_content).google).thought_signature;
      if (signature) signatures.set(callIds.get(call.index), signature);
    }
  };
}

/** Adds a streamed piece of text to the detail that it continues, if it does. A signature ends a detail. */
function joins(last: JsonObject | undefined, piece: JsonObject): boolean {
  if (!last || last.signature || last.type !== piece.type || last.index !== piece.index) return false;
  if (piece.type === "reasoning.encrypted") return false;
  for (const [name, value] of Object.entries(piece))
    last[name] = name === "text" || name === "summary" ? `${last[name] ?? ""}${value ?? ""}` : (value ?? last[name]);
  return true;
}
