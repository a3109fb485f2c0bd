import type { AgentInputItem, protocol } from "@openai/agents";
import { type Block, textOf } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { encodeBase64 } from "../../shared/platform/bytes.js";
import { mediaOf } from "../../transcript/media.js";
import { without } from "../openai/host-params.js";
import { formatOf, MADE_BY_YOU, placeholderOf, toResponsePart } from "../openai/media-parts.js";
import { fromDataUrl, type InlineData, toDataUrl } from "../shared/data-url.js";
import { isPrivateBlock } from "../shared/private-data.js";
import { extrasOf, withExtras } from "./extras.js";

/** Marks are added when sending. Stored ones would pile up past the four that Claude takes. */
export function unmarked<Holder extends JsonObject>(holder: Holder): Holder {
  const { providerData } = holder;
  if (!isObject(providerData) || !("cache_control" in providerData)) return holder;
  return { ...holder, providerData: without(providerData, ["cache_control"]) };
}

/** A part of a user message or of a tool's output, as a block. */
export function toBlock(marked: JsonObject): Block {
  const given = unmarked(marked);
  const { type, ...fields } = given;
  if (type === "input_text" || type === "text") {
    const { text, ...part } = fields;
    return withPart({ type: "text", text: text as string }, part);
  }
  const kind = String(type).replace("input_", "");
  if (kind !== "image" && kind !== "file") return given as Block;
  const { [kind]: source, ...rest } = fields;
  const part: JsonObject = {
    ...rest,
    ...(isObject(source) && source.filename !== undefined && { filename: source.filename }),
  };
  const inline = inlineData(source, kind);
  if (inline)
    return withPart(
      { type: kind, ...inline, ...(typeof part.filename === "string" && { filename: part.filename }) },
      part,
    );
  const reference = isObject(source) && type === kind ? (source.url ?? { id: source.fileId ?? source.id }) : source;
  return { ...part, type: `input_${kind}`, [kind]: reference };
}

function withPart(block: Block, part: JsonObject): Block {
  return Object.keys(part).length > 0 ? withExtras(block, { part }) : block;
}

function inlineData(source: unknown, kind: string): InlineData | undefined {
  if (typeof source === "string") return fromDataUrl(source);
  if (!isObject(source) || source.data === undefined) return undefined;
  const data = source.data instanceof Uint8Array ? encodeBase64(source.data) : String(source.data);
  const mimeType = String(source.mediaType ?? (kind === "image" ? "image/png" : "application/octet-stream"));
  return fromDataUrl(data) ?? { data, mimeType };
}

export function toPart(block: Block): JsonObject {
  const { type, data, mimeType } = block as JsonObject;
  const { part } = extrasOf(block);
  if (type === "text") return { ...part, type: "input_text", text: textOf({ content: [block] }) };
  const isInline = typeof data === "string" && (type === "image" || (type === "file" && part !== undefined));
  if (isInline) return { ...part, type: `input_${type}`, [type]: toDataUrl({ data, mimeType: String(mimeType) }) };
  const isOwn = type === "audio" ? "audio" in block : String(type).startsWith("input_") && isPrivateBlock(block);
  return isOwn ? { ...block } : fromResponsePart(toResponsePart(block), block);
}

/** The SDK's parts are those of the Responses API under other names. */
function fromResponsePart(part: JsonObject, block: Block): JsonObject {
  const { type, file_id: id, image_url: image, file_data: file, file_url: url, detail, filename } = part;
  if (type === "input_image") return { type, image: image ?? { id }, detail };
  if (type === "input_file") return { type, file: file ?? (url ? { url } : { id }), filename };
  if (type !== "input_audio") return part;
  const media = mediaOf(block);
  return media?.data
    ? { type: "audio", audio: media.data, format: formatOf(media) }
    : { type: "input_text", text: placeholderOf(block) };
}

export const isMadeImage = (
  item: JsonObject,
): item is protocol.HostedToolCallItem & { name: "image_generation_call" } =>
  item.type === "hosted_tool_call" && item.name === "image_generation_call";

/** An image that the model made, for when its item cannot be sent. */
export function toAttachment({ output: data, providerData }: protocol.HostedToolCallItem): AgentInputItem[] {
  if (!data) return [];
  const image = toDataUrl({ data, mimeType: `image/${providerData?.output_format ?? "png"}` });
  return [
    {
      role: "user",
      content: [
        { type: "input_text", text: MADE_BY_YOU.text },
        { type: "input_image", image },
      ],
    },
  ];
}
