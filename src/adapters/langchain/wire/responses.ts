import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { JsonObject } from "../../../shared/json.js";
import type { Media } from "../../../transcript/media.js";
import { CALL_ITEM_IDS } from "../provider-fields.js";
import { fileOf, imageUrlOf } from "./openai-media.js";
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

/** Other models refuse to be asked for encrypted reasoning. */
const REASONS = /(?:^|\/)(?:o\d|codex|gpt-[5-9](?![\d.]*-chat))/;
const ENCRYPTED = "reasoning.encrypted_content";

function part(media: Media, block: JsonObject): JsonObject | undefined {
  if (block.type === "computer_screenshot") return block;
  if (media.kind === "image") {
    const { url, detail = "auto" } = imageUrlOf(media, block);
    const file_id = url ? undefined : uploadIn(block, "openai");
    return url || file_id ? { type: "input_image", image_url: url, file_id, detail } : undefined;
  }
  if (media.mimeType?.startsWith("text/") && media.data) return undefined;
  const file = fileOf(media, block) ?? (media.kind === "document" && media.url && { file_url: media.url });
  return file ? { type: "input_file", ...file } : undefined;
}

/** The API looks these up by id, and it keeps an item for a month at most. */
const isHeld = ({ type, encrypted_content }: JsonObject): boolean =>
  (type === "reasoning" && !encrypted_content) || type === "image_generation_call";

/** An answer's own items are replayed only if they are all self-contained, since each needs those before it. */
function selfContained(message: BaseMessage): BaseMessage[] {
  const kwargs: JsonObject = message.additional_kwargs;
  const items = objectsIn(objectAt(message.response_metadata).output);
  if (items.length > 0 && !items.some(isHeld)) return [message];
  const keepsReasoning = items.length === 0 && objectAt(kwargs.reasoning).encrypted_content;
  const plain = copyWith(message, {
    id: keepsReasoning ? message.id : undefined,
    response_metadata: {},
    additional_kwargs: {
      ...without(kwargs, keepsReasoning ? [] : ["reasoning", CALL_ITEM_IDS]),
      tool_outputs: undefined,
    },
  });
  // Only as an answer's `output` does LangChain let a compaction through.
  const output = blocksIn(message.content).filter(({ type }) => type === "compaction");
  return output.length > 0 ? [new AIMessage({ content: "", response_metadata: { output } }), plain] : [plain];
}

/** A result with any block that is not the API's own would be sent as JSON. */
function asOutput(message: BaseMessage): BaseMessage {
  if (typeof message.content === "string") return message;
  const content = blocksIn(message.content).map((block) =>
    block.type === "text" ? { type: "input_text", text: block.text } : block,
  );
  return copyWith(message, { content });
}

function bodyFor(given: JsonObject, { request }: Exchange): JsonObject {
  const body = forPurpose(given, request);
  const asked: unknown[] = Array.isArray(body.include) ? body.include : [];
  return {
    ...body,
    max_output_tokens: fitOutput(body.max_output_tokens, undefined, request).limit,
    ...((body.reasoning || REASONS.test(String(body.model))) && { include: [...new Set([...asked, ENCRYPTED])] }),
  };
}

/** The standard stream of events leaves the response's items out. */
function repaired(message: AIMessage, output: JsonObject[]): AIMessage {
  if (objectAt(message.response_metadata).output) return message;
  const reasoning = output.findLast(({ type }) => type === "reasoning");
  return copyWith(message, {
    additional_kwargs: { ...message.additional_kwargs, reasoning },
    response_metadata: { ...message.response_metadata, output },
  });
}

export const responsesWire: Wire = {
  compactions: { openai: ["compaction", "non_standard"] },
  serves: (model) => "_reduceChatOpenAITools" in model,
  shape: (messages) =>
    placeMedia(messages, { part, fitsResult: () => true }).flatMap((message) => {
      if (message.type === "ai") return selfContained(message);
      return message.type === "tool" ? asOutput(message) : message;
    }),
  transport: (model, exchange) => ({
    async completionWithRetry(body: JsonObject, options: unknown): Promise<unknown> {
      const response = await callMethod(model, "completionWithRetry", bodyFor(body, exchange), options);
      if (!body.stream) return response;
      return watched(response, (event) => {
        const { id, output } = objectAt(event.response);
        if (id) exchange.repairs.set(id, (message) => repaired(message, objectsIn(output)));
      });
    },
  }),
};
