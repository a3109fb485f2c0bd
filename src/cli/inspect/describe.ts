import { redactCredentials } from "../../compaction/credentials.js";
import { editOf } from "../../context/edit.js";
import { pinChangeOf } from "../../context/pins.js";
import { headOf } from "../../shared/text.js";
import type { Entry } from "../../transcript/entry.js";
import { mediaOf } from "../../transcript/media.js";
import { type Block, blocksOf, isText, isThinking, isToolCall, type ModelMessage } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { serverBlockOf } from "../../transcript/server-blocks.js";
import type { Described } from "./report.js";

const EXCERPT_LENGTH = 200;
const NAME_LENGTH = 80;

/** The start of a text, on one line and without credentials, since reports are passed around. */
export function excerptOf(value: unknown): string {
  return startOf(value, EXCERPT_LENGTH, redactCredentials);
}

/** A field that holds no text gives none. */
function startOf(value: unknown, length: number, clean: (text: string) => string = String): string {
  if (typeof value !== "string") return "";
  const line = clean(headOf(value, length * 8))
    .replace(/\s+/g, " ")
    .trim();
  const isCut = line.length > length || value.length > length * 8;
  // A copy, since a slice would keep the whole text alive.
  return Buffer.from(isCut ? `${headOf(line, length - 1)}…` : line).toString();
}

export const nameOf = (value: unknown): string => startOf(value, NAME_LENGTH);

/** An entry in a few words. `message` is what the model sees of it. */
export function describe(entry: Entry, message: ModelMessage | null = modelMessageOf(entry)): Described {
  const text = message ? messageText(message) : recordText(entry);
  return { id: entry.id, label: labelOf(entry, message), excerpt: excerptOf(text) };
}

function labelOf(entry: Entry, message: ModelMessage | null): string {
  const pin = pinChangeOf(entry);
  if (pin) return pin.removes ? "unpin" : "pin";
  if (editOf(entry)) return "edit";
  if (message?.role === "toolResult") return `result: ${nameOf(message.toolName) || "unnamed"}`;
  if (entry.type === "message") return nameOf(entry.message.role) || "message";
  return nameOf("customType" in entry && entry.customType) || nameOf(entry.type);
}

function messageText(message: ModelMessage): string {
  const text = blocksOf(message)
    .map((block) => excerptOf(blockText(block)))
    .join(" ");
  return text || (message.role === "assistant" ? `[${nameOf(message.stopReason) || "empty"}]` : "");
}

function blockText(block: Block): string {
  const server = serverBlockOf(block);
  if (server?.kind === "compaction") return `[compaction] ${server.summary ?? ""}`;
  if (isText(block)) return block.text;
  if (isThinking(block)) return "[thinking]";
  if (isToolCall(block)) return `${block.name}(${JSON.stringify(block.arguments) ?? ""})`;
  const kind = mediaOf(block)?.kind;
  return kind && kind !== "image" ? "[file]" : `[${kind ?? block.type}]`;
}

function recordText(entry: Entry): unknown {
  const { summary, modelId, thinkingLevel, label, name, targetId }: Record<string, unknown> = { ...entry };
  const own = editOf(entry)?.reason ?? pinChangeOf(entry)?.pin.text;
  return own ?? summary ?? modelId ?? thinkingLevel ?? label ?? name ?? targetId;
}
