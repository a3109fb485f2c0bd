// Bodies and blocks in the APIs' own shapes, which several SDKs pass through.
import { type Attachment, type Features, type Input, isImage, MARK, urlOf } from "./route.js";

export const WEB_SEARCH = { type: "web_search_20250305", name: "web_search" } as const;

export const claudeThinking = ({ thinking }: Features) =>
  thinking === undefined
    ? undefined
    : thinking === "adaptive"
      ? { type: thinking }
      : { type: "enabled" as const, budget_tokens: thinking };

export function claudeEdits({ compactAt, clearAt }: Features) {
  const trigger = { type: "input_tokens", value: compactAt ?? clearAt ?? 0 } as const;
  if (compactAt) return { betas: ["compact-2026-01-12"], edits: [{ type: "compact_20260112" as const, trigger }] };
  if (clearAt)
    return {
      betas: ["context-management-2025-06-27"],
      edits: [{ type: "clear_tool_uses_20250919" as const, trigger }],
    };
  return undefined;
}

export const hostedTools = ({ webSearch, imageGeneration }: Features) => [
  ...(webSearch ? [{ type: "web_search" as const }] : []),
  ...(imageGeneration ? [{ type: "image_generation" as const }] : []),
];

export function claudeBlock(file: Attachment) {
  const { mimeType: media_type, data, url, fileId: file_id } = file;
  const source = file_id
    ? { type: "file", file_id }
    : url
      ? { type: "url", url }
      : { type: "base64", media_type, data };
  return { type: isImage(file) ? "image" : "document", source };
}

export function chatBlock(file: Attachment) {
  if (isImage(file)) return { type: "image_url", image_url: { url: urlOf(file) } };
  return {
    type: "file",
    file: file.fileId ? { file_id: file.fileId } : { filename: "report.pdf", file_data: urlOf(file) },
  };
}

export function responsesBlock(file: Attachment) {
  if (isImage(file)) return { type: "input_image", image_url: urlOf(file), detail: "auto" };
  return {
    type: "input_file",
    ...(file.fileId ? { file_id: file.fileId } : { filename: "report.pdf", file_data: urlOf(file) }),
  };
}

export const contentOf = ({ text, file, marked }: Input, blockOf: (file: Attachment) => { type: string }) => [
  ...(file ? [blockOf(file)] : []),
  { type: "text", text, ...(marked && { cache_control: MARK }) },
];
