import type { LlmRequest } from "../../transcript/llm.js";
import { type Block, blocksOf } from "../../transcript/message.js";
import { type ServerCompaction, serverBlockOf } from "../../transcript/server-blocks.js";
import { UnsendableCompaction } from "../../transcript/unsendable-compaction.js";

/** For each vendor whose compactions reach the API, the types of block that the adapter can send them from. */
export type Compactions = Partial<Record<ServerCompaction["vendor"], readonly string[]>> & {
  /** It also sends the messages that OpenAI's endpoint retained around its item. */
  withRetained?: boolean;
};

/** Throws unless the request's compaction would arrive whole. It is all that the model has of the earlier messages. */
export function requireCompactions({ model, messages }: LlmRequest, sendable: Compactions = {}): void {
  const wouldBeLost = (block: Block): boolean => {
    const found = serverBlockOf(block);
    if (found?.kind !== "compaction" || found.isEmpty) return false;
    return !sendable[found.vendor]?.includes(block.type) || ("before" in block && !sendable.withRetained);
  };
  if (messages.some((message) => message.role === "assistant" && blocksOf(message).some(wouldBeLost)))
    throw new UnsendableCompaction(model);
}
