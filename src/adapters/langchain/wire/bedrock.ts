import type { BaseMessage } from "@langchain/core/messages";
import type { JsonObject } from "../../../shared/json.js";
import { decodeBase64 } from "../../../shared/platform/bytes.js";
import type { Media } from "../../../transcript/media.js";
import { bedrockEvents } from "./bedrock-events.js";
import { withCachePoints } from "./cache-points.js";
import { fitOutput, forPurpose } from "./parameters.js";
import { placeMedia, uploadIn } from "./place-media.js";
import {
  blocksIn,
  callMethod,
  copyWith,
  type Exchange,
  objectAt,
  objectsIn,
  textBlock,
  type Wire,
  watched,
} from "./wire.js";

const FORMATS: Record<Media["kind"], RegExp> = {
  image: /^(?:png|jpeg|gif|webp)$/,
  document: /^(?:pdf|csv|docx?|xlsx?|html|txt|md)$/,
  audio: /^(?:mp3|mpeg|mp4|m4a|wav|aac|flac|ogg|opus|webm)$/,
  video: /^(?:mp4|mpeg|mov|mkv|webm|flv|wmv)$/,
};
/** Where Bedrock's name for a format is not the MIME subtype. */
const FORMAT_OF = new Map([
  ["plain", "txt"],
  ["markdown", "md"],
  ["msword", "doc"],
  ["vnd.ms-excel", "xls"],
  ["vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"],
  ["vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"],
  ["quicktime", "mov"],
  ["x-matroska", "mkv"],
]);
/** Stands for the text of signed reasoning that has none, which LangChain would drop. */
const NO_WORDS = "\0";

function shape(messages: BaseMessage[], model: JsonObject): BaseMessage[] {
  const isClaude = String(model.model).includes("claude");
  let documents = 0;
  function part({ kind, mimeType = "", data, url, filename = "" }: Media, block: JsonObject): JsonObject | undefined {
    if (objectAt(objectAt(block[kind]).source).s3Location) return block;
    const subtype = mimeType.split(/[/;]/)[1] ?? "";
    const format = FORMAT_OF.get(subtype) ?? subtype;
    const uri = url?.startsWith("s3://") ? url : uploadIn(block, "bedrock");
    const source = data ? { bytes: decodeBase64(data) } : uri && { s3Location: { uri } };
    if (!source || !FORMATS[kind].test(format) || (isClaude && (kind === "audio" || kind === "video")))
      return undefined;
    if (kind !== "document") return { type: kind, [kind]: { format, source } };
    // A name has few characters to choose from, and may occur once in a request. LangChain's own would be random.
    const words = filename.slice(0, 100).match(/[a-z\d-]+/gi) ?? ["document"];
    return { type: kind, document: { name: `${words.join(" ")} (${++documents})`, format, source } };
  }
  return placeMedia(messages, { part, fitsResult: ({ kind }) => kind !== "audio" }).map((message) => {
    if (typeof message.content === "string") return message;
    const blocks = blocksIn(message.content);
    if (message.type === "ai") return copyWith(message, { content: blocks.flatMap(inAnswer) });
    const needsText = blocks.some(({ document }) => document) && !blocks.some(({ type }) => type === "text");
    return needsText ? copyWith(message, { content: [...blocks, textBlock("[Attached]")] }) : message;
  });
}

/** LangChain throws on any block but text and reasoning, even those that it made itself. */
function inAnswer(block: JsonObject): JsonObject[] {
  const { type, signature } = block;
  switch (type) {
    case "text":
    case "reasoning_content":
      return [block];
    case "thinking":
    case "reasoning":
      return [{ type: "reasoning", reasoning: block[type] || (signature ? NO_WORDS : ""), signature }];
    case "redacted_thinking":
      return [{ type: "reasoning_content", redactedContent: block.data }];
    case "citations_content":
      return objectsIn(objectAt(block.citationsContent).content).map(({ text }) => textBlock(String(text)));
    default:
      return [];
  }
}

function inputFor(given: JsonObject, model: JsonObject, exchange: Exchange): JsonObject {
  const { request } = exchange;
  const input = forPurpose(given, request);
  const fields = forPurpose(objectAt(input.additionalModelRequestFields), request);
  const config = objectAt(input.inferenceConfig);
  const field = fields.reasoning_config ? "reasoning_config" : "thinking";
  const { limit, thinking } = fitOutput(config.maxTokens, fields[field], request);
  if (limit) input.inferenceConfig = { ...config, maxTokens: limit };
  if (input.additionalModelRequestFields)
    input.additionalModelRequestFields = thinking ? { ...fields, [field]: thinking } : fields;
  // Roles must alternate.
  const messages: Array<{ role: unknown; content: JsonObject[] }> = [];
  for (const { role, content } of objectsIn(input.messages)) {
    if (messages.at(-1)?.role !== role) messages.push({ role, content: [] });
    for (const block of objectsIn(content)) {
      const reasoning = objectAt(objectAt(block.reasoningContent).reasoningText);
      if (reasoning.text === NO_WORDS) reasoning.text = "";
      messages.at(-1)?.content.push(block);
    }
  }
  return withCachePoints({ ...input, messages }, String(model.model), exchange);
}

export const bedrockWire: Wire = {
  serves: (model) => callMethod(model, "_llmType") === "chat_bedrock_converse",
  shape,
  transport: (model, exchange) => ({
    client: {
      async send(command: { input: JsonObject }, options: unknown): Promise<JsonObject> {
        const changed = Reflect.construct(command.constructor, [inputFor(command.input, model, exchange)]);
        const response = objectAt(await callMethod(objectAt(model.client), "send", changed, options));
        return response.stream ? { ...response, stream: watched(response.stream, bedrockEvents(exchange)) } : response;
      },
    },
  }),
};
