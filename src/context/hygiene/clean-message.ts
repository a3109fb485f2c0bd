import { memoChanges } from "../../shared/memo.js";
import { type Block, blocksOf, isText, isToolCall, type ModelMessage } from "../../transcript/message.js";
import { completeCallsOf } from "../../transcript/pairs.js";
import { wellFormed } from "./well-formed.js";

const NO_OUTPUT: Block = { type: "text", text: "(no output)" };

/** Drops blank text and half-written calls, and repairs lone surrogates. */
export const cleanMessage: (message: ModelMessage) => ModelMessage = memoChanges(
  (original: ModelMessage): ModelMessage => {
    const message = wellFormed(original);
    const calls: Block[] = message.role === "assistant" ? completeCallsOf(message) : [];
    const blocks = blocksOf(message);
    const content = blocks.filter((block) =>
      isText(block) ? /\S/.test(block.text) : !isToolCall(block) || calls.includes(block),
    );
    if (message.role === "toolResult" && content.length === 0) return { ...message, content: [NO_OUTPUT] };
    return content.length === blocks.length ? message : { ...message, content };
  },
);
