import { textOfBase64 } from "../../shared/bytes.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { type Media, mediaOf } from "../../transcript/media.js";
import { type Block, isText, type OtherBlock, type TextBlock } from "../../transcript/message.js";
import { toDataUrl } from "../shared/data-url.js";
import { isPrivateBlock, withoutPrivateFields } from "../shared/private-data.js";
import { unsendable } from "../shared/request-parts.js";
import type { Endpoint } from "./endpoint.js";
import { without } from "./host-params.js";

const CHAT_PARTS = ["file", "input_audio", "image_url", "video_url"];
const RESPONSE_PARTS = ["input_file", "input_image"];
const USUAL_TYPES = { image: "image/png", document: "application/pdf", audio: "audio/wav", video: "video/mp4" };
const AUDIO_FORMATS: ReadonlyMap<string, string> = new Map(Object.entries({ mpeg: "mp3", wave: "wav", mp4: "m4a" }));
const RESPONSE_AUDIO = ["wav", "mp3", "m4a", "webm", "ogg"];

/** An assistant's message takes only text, so media that has no item of its own goes as a user's, under this heading. */
export const MADE_BY_YOU: TextBlock = { type: "text", text: "Attached to your answer:" };

const typeOf = ({ kind, mimeType }: Media): string => mimeType ?? USUAL_TYPES[kind];
const subtypeOf = (media: Media): string => /\/(?:x-)?(\w*)/.exec(typeOf(media))?.[1] ?? "";
export const formatOf = (media: Media): string => AUDIO_FORMATS.get(subtypeOf(media)) ?? subtypeOf(media);

const urlOf = (media: Media): string | undefined =>
  media.data === undefined ? media.url : toDataUrl({ data: media.data, mimeType: typeOf(media) });

/** OpenAI refuses a file's data without a name. */
export const filenameOf = (media: Media): string => media.filename ?? `file.${subtypeOf(media)}`;

/** The id of a file that was uploaded to OpenAI, in the shapes of its two APIs and of the Agents SDK. */
function uploadOf(block: Block): unknown {
  const { type, file_id: id, file, image } = block as OtherBlock;
  if (type === "file") return isObject(file) ? file.file_id : undefined;
  const source = file ?? image;
  return RESPONSE_PARTS.includes(type) ? (id ?? (isObject(source) ? source.id : undefined)) : undefined;
}

/** A text file's words, which every model can read, while few servers take such a file. */
function wordsOf({ data, mimeType = "", filename }: Media): string | undefined {
  if (data === undefined || !/^(?:text\/|application\/(?:json|xml|yaml)\b)/.test(mimeType)) return undefined;
  return `[File${filename ? ` ${JSON.stringify(filename)}` : ""}]\n${textOfBase64(data)}`;
}

/** What is sent for a block that the API has no part for. */
export function placeholderOf(block: Block): string {
  const media = mediaOf(block);
  return (
    unsendable(media && block.type === "file" ? { type: media.kind } : block) + (media?.url ? ` ${media.url}` : "")
  );
}

export function toChatPart(block: Block, endpoint: Endpoint): JsonObject {
  if (isText(block)) return { type: "text", text: block.text };
  const payload: unknown = Reflect.get(block, block.type);
  if (CHAT_PARTS.includes(block.type) && isObject(payload)) return { type: block.type, [block.type]: payload };
  const upload = uploadOf(block);
  if (upload && block.type === "input_file") return { type: "file", file: { file_id: upload } };
  const media = mediaOf(block);
  return (media && chatMedia(media, endpoint)) ?? { type: "text", text: placeholderOf(block) };
}

function chatMedia(media: Media, { isOpenRouter, isGemini }: Endpoint): JsonObject | undefined {
  const { kind, data } = media;
  const text = wordsOf(media);
  if (text) return { type: "text", text };
  const url = urlOf(media);
  if (!url) return undefined;
  if (kind === "image") return { type: "image_url", image_url: { url } };
  if (kind === "video") return isOpenRouter ? { type: "video_url", video_url: { url } } : undefined;
  if (kind === "document")
    return data || isOpenRouter ? { type: "file", file: { filename: filenameOf(media), file_data: url } } : undefined;
  const format = formatOf(media);
  const isTaken = format === "wav" || format === "mp3" || isOpenRouter || isGemini;
  return data && isTaken ? { type: "input_audio", input_audio: { data, format } } : undefined;
}

export function toResponsePart(block: Block): JsonObject {
  if (isText(block)) return { type: "input_text", text: block.text };
  const { type, file, input_audio: chatAudio } = block as OtherBlock;
  if ((RESPONSE_PARTS.includes(type) && !isPrivateBlock(block)) || (type === "input_audio" && !chatAudio))
    return without(withoutPrivateFields(block), ["cache_control"]);
  if (type === "file" && isObject(file)) return { ...file, type: "input_file" };
  const upload = uploadOf(block);
  if (upload) return { type, file_id: upload, ...(type === "input_image" && { detail: "auto" }) };
  const media = mediaOf(block);
  return (media && responseMedia(media)) ?? { type: "input_text", text: placeholderOf(block) };
}

function responseMedia(media: Media): JsonObject | undefined {
  const { kind, data } = media;
  const text = wordsOf(media);
  if (text) return { type: "input_text", text };
  const url = urlOf(media);
  if (!url || kind === "video") return undefined;
  if (kind === "image") return { type: "input_image", image_url: url, detail: "auto" };
  if (kind === "document")
    return { type: "input_file", ...(data ? { filename: filenameOf(media), file_data: url } : { file_url: url }) };
  return data && RESPONSE_AUDIO.includes(formatOf(media)) ? { type: "input_audio", audio_url: url } : undefined;
}
