import { memoChanges } from "../../shared/memo.js";
import { type Block, blocksOf, isText, isToolCall, type ModelMessage } from "../../transcript/message.js";
import { isCompleteCall } from "../../transcript/pairs.js";
import { wellFormedMessage } from "./well-formed.js";

const NO_OUTPUT: Block = { type: "text", text: "(no output)" };

/** Drops blank text and half-written calls, and repairs lone surrogates. */
export const cleanMessage: (message: ModelMessage) => ModelMessage = memoChanges(
  (original: ModelMessage): ModelMessage => {
    const message = wellFormedMessage(original);
    const isSent = (block: Block): boolean =>
      isText(block) ? /\S/.test(block.text) : !isToolCall(block) || isCompleteCall(block, message);
    const blocks = blocksOf(message);
    const content = blocks.every(isSent) ? blocks : blocks.filter(isSent);
    if (message.role === "toolResult" && content.length === 0) return { ...message, content: [NO_OUTPUT] };
    return content === blocks ? message : { ...message, content };
  },
);
