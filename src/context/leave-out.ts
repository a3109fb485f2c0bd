import { mediaOf } from "../transcript/media.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isReasoning,
  isText,
  isToolCall,
  type ModelMessage,
} from "../transcript/message.js";

/** `extras` is all that an answer holds beside text, calls and media. Only a summary has `pins`. */
export const PARTS = ["media", "reasoning", "extras", "text", "pins"] as const;
export type Part = (typeof PARTS)[number];

/** Takes one part out of a message. `text` tells the model so. */
export interface LeaveOut {
  op: "leaveOut";
  id: string;
  part: Part;
  /** For `media`: which of the message's images and files, counted from 0. */
  which?: number[];
  text: string;
}

export function withoutPart(message: ModelMessage, { part, which, text }: LeaveOut): ModelMessage {
  const blocks = blocksOf(message);
  const notice: Block = { type: "text", text };
  if (part === "media") {
    let next = 0;
    return { ...message, content: blocks.map((block) => (mediaOf(block) && which?.includes(next++) ? notice : block)) };
  }
  if (part === "text") {
    const rest = blocks.flatMap((block): Block[] =>
      isToolCall(block) ? [{ ...block, arguments: {} }] : mediaOf(block) ? [block] : [],
    );
    return { ...message, content: [notice, ...rest] };
  }
  if (message.role !== "assistant") return message;
  const content = blocks.filter((block) => !isReasoning(block));
  if (part === "reasoning") return { ...message, content: content.map(unsigned) };
  const plain = content.flatMap(plainly);
  return { ...ownFields(message), content: plain.length < content.length ? [notice, ...plain] : plain };
}

/** The SDKs keep their item ids and state in fields of their own, so it is ours that are listed. */
const BLOCK_FIELDS = ["type", "text", "id", "name", "arguments", "awaitingApproval"];
const ANSWER_FIELDS =
  "role content stopReason rawStopReason usage api provider model responseId errorMessage cacheLife provisional timestamp".split(
    " ",
  );

function withFields<T extends object>(value: T, keeps: (name: string) => boolean): T {
  return Object.fromEntries(Object.entries(value).filter(([name]) => keeps(name))) as T;
}

const ownFields = (answer: AssistantMessage): AssistantMessage =>
  withFields(answer, (name) => ANSWER_FIELDS.includes(name));

const unsigned = (block: Block): Block =>
  withFields(block, (name) => name !== "textSignature" && name !== "thoughtSignature");

function plainly(block: Block): Block[] {
  if (isText(block) || isToolCall(block)) return [withFields(block, (name) => BLOCK_FIELDS.includes(name))];
  return mediaOf(block) ? [block] : [];
}
