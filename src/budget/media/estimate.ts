import type { Media } from "../../transcript/media.js";
import { extentOf } from "./extent.js";
import { type Tariff, tariffOf } from "./tariffs.js";

/** For a file that does not tell its length. */
const BYTES_PER = { page: 100_000, audio: 16_000, video: 250_000, token: 4 };
const USUAL_SECONDS = { audio: 60, video: 10 };
const TEXT_TYPE = /^text\/|[/+](?:json|xml|yaml)\b/;

/** What a file is likely to cost a model, before any report has shown it. */
export function estimateOf(media: Media, model: string): number {
  // Plain text is counted with the rest of the text.
  return media.text === undefined ? Math.max(1, Math.ceil(costOf(media, tariffOf(model)))) : 0;
}

function costOf(media: Media, tariff: Tariff): number {
  const { kind, mimeType = "", detail } = media;
  const { bytes, pixels, pages, seconds } = extentOf(media);
  if (kind === "image") return tariff.image(pixels, detail);
  if (kind !== "document")
    return (seconds ?? (bytes ? bytes / BYTES_PER[kind] : USUAL_SECONDS[kind])) * tariff[`${kind}Second`];
  if (bytes && TEXT_TYPE.test(mimeType)) return bytes / BYTES_PER.token;
  return (pages ?? Math.ceil((bytes || 1) / BYTES_PER.page)) * tariff.page;
}
