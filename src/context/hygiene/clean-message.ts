import { memoChanges } from "../../shared/memo.js";
import { type Block, blocksOf, isText, isToolCall, type ModelMessage } from "../../transcript/message.js";
import { isCompleteCall } from "../../transcript/pairs.js";
import { wellFormedMessage } from "./well-formed.js";

const NO_OUTPUT: Block = { type: "text", text: "(no output)" };

const isSent = (block: Block, holder: ModelMessage): boolean =>
  isText(block) ? /\S/.test(block.text) : !isToolCall(block) || isCompleteCall(block, holder);

/** Drops blank text and half-written calls, and repairs lone surrogates. */
export const cleanMessage: (message: ModelMessage) => ModelMessage = memoChanges(
  (original: ModelMessage): ModelMessage => {
    const message = wellFormedMessage(original);
    const blocks = blocksOf(message);
    const isKept = (block: Block): boolean => isSent(block, message);
    const content = blocks.every(isKept) ? blocks : blocks.filter(isKept);
    if (message.role === "toolResult" && content.length === 0) return { ...message, content: [NO_OUTPUT] };
    return content === blocks ? message : { ...message, content };
  },
);
