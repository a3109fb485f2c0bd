import { headOf } from "../shared/text.js";
import { defused, defusedContent } from "./marks.js";
import type { ModelMessage, UserMessage } from "./message.js";

const LONGEST_NAME = 64;

/** What says who wrote a message, or "". */
export function speakerLabel(message: ModelMessage): string {
  return message.role === "user" && typeof message.speaker === "string" ? fromLabel(message.speaker) : "";
}

/** A name holds no bracket, so it cannot end its label. */
export function fromLabel(speaker: string): string {
  const name = headOf(speaker, LONGEST_NAME).replace(/[[\]［］⟦⟧〚〛⁅⁆\s\p{Cc}\p{Bidi_Control}]+/gu, " ");
  return `[From ${defused(name.trim(), "summary")}]`;
}

/** The message as the model reads it: who spoke, if that is known, and then text that can pass for no mark. */
export function withSpeaker(message: UserMessage): UserMessage {
  const label = speakerLabel(message);
  const content = defusedContent(message.content);
  if (!label) return content === message.content ? message : { ...message, content };
  return {
    ...message,
    content: typeof content === "string" ? `${label} ${content}` : [{ type: "text", text: label }, ...content],
  };
}
