import type { BaseMessage } from "@langchain/core/messages";
import { isObject, type JsonObject } from "../../../shared/json.js";
import type { Media } from "../../../transcript/media.js";
import { cacheTtlOf } from "../../shared/cache-marks.js";
import { CALL_SIGNATURES } from "../provider-fields.js";
import { withCacheControl } from "./cache-control.js";
import { chatChunks } from "./chat-chunks.js";
import { fileOf, imageUrlOf } from "./openai-media.js";
import { fitOutput, forPurpose } from "./parameters.js";
import { placeMedia } from "./place-media.js";
import { blocksIn, callMethod, copyWith, type Exchange, objectAt, objectsIn, type Wire, watched } from "./wire.js";

const AUDIO_FORMATS = new Map([
  ["audio/wav", "wav"],
  ["audio/x-wav", "wav"],
  ["audio/mp3", "mp3"],
  ["audio/mpeg", "mp3"],
]);
/** These refuse a call without `reasoning_content`, even another model's. */
const WANTS_REASONING = /deepseek|kimi|moonshot/i;
/** The type of a block that takes an answer's `additional_kwargs` past LangChain's converter. */
const RIDER = "threadkeep_kwargs";

function part(media: Media, block: JsonObject): JsonObject | undefined {
  if (isObject(block[String(block.type)]) && ["image_url", "input_audio", "file"].includes(String(block.type)))
    return block;
  if (media.kind === "image") {
    const { url, detail } = imageUrlOf(media, block);
    return url ? { type: "image_url", image_url: { url, detail } } : undefined;
  }
  const format = AUDIO_FORMATS.get(media.mimeType ?? "");
  if (format && media.data) return { type: "input_audio", input_audio: { data: media.data, format } };
  const file = fileOf(media, block);
  return file && (file.file_id || media.mimeType === "application/pdf") ? { type: "file", file } : undefined;
}

function withRider(message: BaseMessage): BaseMessage {
  if (message.type !== "ai") return message;
  const rider = {
    type: RIDER,
    kwargs: message.additional_kwargs,
    writer: objectAt(message.response_metadata).model_name,
  };
  return copyWith(message, { content: [...blocksIn(message.content), rider] });
}

/** `model` is what is known of the model's name. */
function withReasoning(message: JsonObject, model: string): JsonObject {
  const blocks = objectsIn(message.content);
  const rider = blocks.find(({ type }) => type === RIDER);
  if (!rider) return message;
  const { reasoning_content: words, reasoning_details, extra_content, ...kwargs } = objectAt(rider.kwargs);
  const isGemini = /gemini/i.test(model) && !reasoning_details;
  const signatures = new Map(Object.entries(objectAt(isGemini && kwargs[CALL_SIGNATURES])));
  const calls = objectsIn(message.tool_calls).map((call) => {
    const thought_signature = signatures.get(String(call.id));
    return thought_signature ? { ...call, extra_content: { google: { thought_signature } } } : call;
  });
  const needsWords =
    (calls.length > 0 && WANTS_REASONING.test(model)) || (words === "" && model.includes(`${rider.writer}`));
  return {
    ...message,
    content: blocks.flatMap(({ type, text }) => (type === "text" ? text : [])).join("\n"),
    ...(calls.length > 0 && { tool_calls: calls }),
    reasoning_content: words || (needsWords ? "" : undefined),
    reasoning_details,
    ...(isGemini && { extra_content }),
  };
}

function bodyFor(given: JsonObject, { request }: Exchange): JsonObject {
  const model = `${request.model} ${given.model}`;
  const body = forPurpose(given, request);
  const field = body.max_completion_tokens || !("max_tokens" in body) ? "max_completion_tokens" : "max_tokens";
  // OpenRouter's form of a fixed budget.
  const reasoning = objectAt(body.reasoning);
  const { limit, thinking } = fitOutput(body[field], { budget_tokens: reasoning.max_tokens }, request);
  const changed = {
    ...body,
    [field]: limit,
    ...(reasoning.max_tokens ? { reasoning: { ...reasoning, max_tokens: objectAt(thinking).budget_tokens } } : {}),
    messages: objectsIn(body.messages).map((message) => withReasoning(message, model)),
  };
  return String(body.model).includes("anthropic/claude") ? withCacheControl(changed, cacheTtlOf(request)) : changed;
}

export const chatWire: Wire = {
  serves: (model) => "_convertCompletionsMessageToBaseMessage" in model,
  shape: (messages) => placeMedia(messages, { part, fitsResult: () => false }).map(withRider),
  transport: (model, exchange) => ({
    async completionWithRetry(body: JsonObject, options: unknown): Promise<unknown> {
      const response = await callMethod(model, "completionWithRetry", bodyFor(body, exchange), options);
      const read = chatChunks(exchange);
      if (body.stream) return watched(response, read);
      read(objectAt(response));
      return response;
    },
  }),
};
