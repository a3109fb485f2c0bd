import { mediaOf } from "../../transcript/media.js";
import type { Block, ModelMessage } from "../../transcript/message.js";
import { placeholderOf } from "./media-parts.js";

/** Of OpenAI's models so far, only Astra takes audio through Responses. Any other model is left to refuse it. */
const takesAudio = (model: string): boolean =>
  model.includes("astra") || !/(?:^|\/)(?:o\d|codex|gpt-[3-6])/.test(model);

const isAudio = (block: Block): boolean => mediaOf(block)?.kind === "audio";

/** A block for the Responses API, or a note if it is a recording and the model takes none. */
export function audibleTo(model: string, block: Block): Block {
  return isAudio(block) && !takesAudio(model) ? { type: "text", text: placeholderOf(block) } : block;
}

export function withAudioFor(model: string, messages: readonly ModelMessage[]): ModelMessage[] {
  return messages.map((message) =>
    typeof message.content !== "string" && message.content.some(isAudio)
      ? { ...message, content: message.content.map((block) => audibleTo(model, block)) }
      : message,
  );
}
