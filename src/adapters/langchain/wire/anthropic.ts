import type { AIMessage } from "@langchain/core/messages";
import { isObject, type JsonObject } from "../../../shared/json.js";
import type { Media } from "../../../transcript/media.js";
import { cacheTtlOf } from "../../shared/cache-marks.js";
import { anthropicEvents } from "./anthropic-events.js";
import { withCacheControl } from "./cache-control.js";
import { fitOutput, forPurpose } from "./parameters.js";
import { placeMedia, uploadIn } from "./place-media.js";
import {
  blocksIn,
  callMethod,
  copyWith,
  type Exchange,
  objectAt,
  objectsIn,
  type Wire,
  watched,
  without,
} from "./wire.js";

const IMAGE_TYPE = /^image\/(?:jpeg|png|gif|webp)$/;
/** LangChain drops most of these, and the `encrypted_content` and `signature` of a compaction. */
const MANGLED = /^(?:compaction|mcp_tool_use|\w+_tool_result)$/;
/** LangChain gives a model that it does not know 4,096 tokens of output, and these think within that. */
const THINKS = /claude-[a-z]+-[5-9]/;
const ROOM_TO_THINK = 16_384;

function part({ kind, mimeType, data, url, filename }: Media, block: JsonObject): JsonObject | undefined {
  if (isObject(block.source)) return block.type === "image_reference" ? { ...block, type: "image" } : block;
  if (kind !== "image" && kind !== "document") return undefined;
  const isTaken = kind === "image" ? IMAGE_TYPE.test(mimeType ?? "") : mimeType === "application/pdf";
  const file_id = uploadIn(block, "anthropic");
  const source =
    (data && isTaken && { type: "base64", media_type: mimeType, data }) ||
    (url?.startsWith("http") && (isTaken || !mimeType) && { type: "url", url }) ||
    (file_id && { type: "file", file_id });
  return source ? { type: kind, source, ...(kind === "document" && filename && { title: filename }) } : undefined;
}

function inAnswer(block: JsonObject): JsonObject {
  const { type, id, name, args, reasoning, signature } = block;
  if (type === "reasoning" && signature) return { type: "thinking", thinking: reasoning, signature };
  if (type === "server_tool_call") return { type: "server_tool_use", id, name, input: args };
  // A document is let through whole.
  return MANGLED.test(String(type)) ? { type: "document", verbatim: without(block, ["index"]) } : block;
}

function bodyFor(given: JsonObject, model: JsonObject, { request }: Exchange): JsonObject {
  const body = forPurpose({ ...given, ...objectAt(model.invocationKwargs) }, request);
  const isOwnLimit = objectAt(model.lc_kwargs).maxTokens ?? objectAt(model.invocationKwargs).max_tokens;
  const most = !isOwnLimit && THINKS.test(String(body.model)) ? ROOM_TO_THINK : 0;
  const { limit, thinking } = fitOutput(Math.max(most, Number(body.max_tokens)), body.thinking, request);
  const messages = objectsIn(body.messages).map(({ content, ...message }) => ({
    ...message,
    content: typeof content === "string" ? content : objectsIn(content).map((block) => block.verbatim ?? block),
  }));
  return withCacheControl({ ...body, messages, max_tokens: limit, thinking }, cacheTtlOf(request));
}

const textsIn = (content: unknown): string =>
  JSON.stringify(blocksIn(content).flatMap(({ type, text }) => (type === "text" && text ? text : [])));

/** Streams lose the results of most server tools and the passes in `usage`. */
function repaired(message: AIMessage, { content, usage, stop_reason, context_management }: JsonObject): AIMessage {
  // A middleware may have rewritten the answer.
  const isUnchanged = textsIn(content) === textsIn(message.content);
  const metadata = without(message.response_metadata, isUnchanged ? ["output_version"] : []);
  return copyWith(message, {
    content: isUnchanged ? content : message.content,
    response_metadata: { ...metadata, model_provider: "anthropic", usage, stop_reason, context_management },
  });
}

export const anthropicWire: Wire = {
  compactions: { anthropic: ["compaction", "non_standard"] },
  serves: (model) => callMethod(model, "_llmType") === "anthropic" && "createStreamWithRetry" in model,
  shape: (messages) =>
    placeMedia(messages, { part, fitsResult: () => true }).map((message) =>
      message.type === "ai" && typeof message.content !== "string"
        ? copyWith(message, { content: blocksIn(message.content).map(inAnswer) })
        : message,
    ),
  transport(model, exchange) {
    // The model would put its `invocationKwargs` over the body again. It keeps the client that it makes.
    const sender = new Proxy(model, {
      get: (own, name) => (name === "invocationKwargs" ? {} : Reflect.get(own, name)),
    });
    const send = (method: string, body: JsonObject, options: unknown): unknown =>
      callMethod(sender, method, bodyFor(body, model, exchange), options);
    const note = (raw: JsonObject): unknown => exchange.repairs.set(raw.id, (message) => repaired(message, raw));
    return {
      async completionWithRetry(body: JsonObject, options: unknown): Promise<unknown> {
        const response = await send("completionWithRetry", body, options);
        note(objectAt(response));
        return response;
      },
      createStreamWithRetry: async (body: JsonObject, options: unknown): Promise<unknown> =>
        watched(await send("createStreamWithRetry", body, options), anthropicEvents(note)),
    };
  },
};
