import type { Entry } from "../../transcript/entry.js";
import { mediaOf } from "../../transcript/media.js";
import { type Block, isText, isThinking, isToolCall, type Message } from "../../transcript/message.js";
import { contentBlocks } from "../../transcript/model-message.js";
import { formatBytes } from "../shared/output.js";
import { isoTimeOf } from "../shared/transcripts.js";

/** A piece of an entry. Plain conversation text has no label, and an attachment no text. */
export interface Part {
  label?: string;
  text?: string;
}

/** An entry as people read it. Nothing in it has been made safe yet. */
export interface Passage {
  title: string;
  time: string;
  parts: Part[];
}

/** Gives nothing for bookkeeping. It accepts whatever a file may hold. */
export function passageOf(entry: Entry): Passage | undefined {
  const said = contentOf(entry);
  if (!said) return undefined;
  return {
    title: said[0] + (entry.appendMode === "side" ? " (side branch)" : ""),
    time: timeOf(entry),
    parts: said[1],
  };
}

export function timeOf(entry: Entry): string {
  const time = isoTimeOf(entry);
  return time ? `${time.slice(0, -5).replace("T", " ")} UTC` : "time unknown";
}

const asText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
const titled = (title: string, detail: unknown): string => (detail ? `${title}: ${asText(detail)}` : title);
const partsOf = (content: unknown): Part[] => contentBlocks(content).map(partOf);

function contentOf(entry: Entry): [title: string, parts: Part[]] | undefined {
  switch (entry.type) {
    case "message":
      return messageContent(entry.message);
    case "custom_message":
      return [titled("Note", entry.customType), partsOf(entry.content)];
    case "compaction":
      return ["Summary of earlier messages", [{ text: entry.summary }]];
    case "branch_summary":
      return ["Summary of a branch that was left", [{ text: asText(entry.summary) }]];
    case "reset":
      return ["Reset", []];
    default:
      return undefined;
  }
}

function messageContent(message: Message): [title: string, parts: Part[]] {
  if (message.role === "bashExecution")
    return ["Shell command", [{ text: asText(message.command) }, { label: "Output", text: asText(message.output) }]];
  const parts = partsOf(message.content);
  switch (message.role) {
    case "user":
      return [titled("User", message.senderId), parts];
    case "assistant":
      return [
        "Assistant",
        message.errorMessage ? [...parts, { label: "Error", text: asText(message.errorMessage) }] : parts,
      ];
    case "toolResult":
      return [titled(message.isError ? "Tool error" : "Tool result", message.toolName), parts];
    default:
      return [titled("Note", message.customType ?? message.role), parts];
  }
}

function partOf(block: Block): Part {
  if (isText(block)) return { text: block.text };
  if (isThinking(block)) return { label: "Thinking", text: block.thinking };
  if (isToolCall(block)) return { label: titled("Tool call", block.name), text: asText(block.arguments) };
  const media = mediaOf(block);
  if (media?.kind !== "image") return { label: titled("Attachment", block.type), text: media?.text };
  const size = media.data === undefined ? "" : `, ${formatBytes(Buffer.byteLength(media.data, "base64"))}`;
  return { label: titled("Image", media.mimeType) + size };
}
