import { type Block, blocksOf, type Message } from "./message.js";
import { serverBlockOf } from "./server-blocks.js";

export const isServerCompaction = (block: Block): boolean => serverBlockOf(block)?.kind === "compaction";

/** A provider's summary is no part of what was said, and may repeat what has been retracted since. */
export function withoutCompactions<M extends Message>(message: M): M {
  if (message.role !== "assistant") return message;
  const blocks = blocksOf(message);
  const content = blocks.filter((block) => !isServerCompaction(block));
  return content.length === blocks.length ? message : { ...message, content };
}
