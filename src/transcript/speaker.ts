import { headOf } from "../shared/text.js";
import type { UserMessage } from "./message.js";
import { isText } from "./message.js";

const LONGEST_NAME = 64;

/** The message as the model reads it, beginning with who spoke. Neither the name nor the text can pass for another label. */
export function withSpeaker(message: UserMessage): UserMessage {
  if (typeof message.speaker !== "string") return message;
  const name = headOf(message.speaker, LONGEST_NAME)
    .replace(/[[\]\s\p{Cc}]+/gu, " ")
    .trim();
  const label = `[From ${name}]`;
  const plain = (text: string): string => text.replace(/\[(?=\s{0,8}from\b)/gi, "(");
  if (typeof message.content === "string") return { ...message, content: `${label} ${plain(message.content)}` };
  const blocks = message.content.map((block) => (isText(block) ? { ...block, text: plain(block.text) } : block));
  return { ...message, content: [{ type: "text", text: label }, ...blocks] };
}
