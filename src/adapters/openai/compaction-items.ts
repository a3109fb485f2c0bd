import type { JsonObject } from "../../shared/json.js";
import type { AssistantMessage, Block, OtherBlock, Usage } from "../../transcript/message.js";

/** Anthropic's block has the same type, and a `content`. */
export const isCompaction = (block: Block): block is OtherBlock & { type: "compaction" } =>
  block.type === "compaction" && "encrypted_content" in block && !("content" in block);

/** `created_by` is refused as input. */
export const toCompactionItem = ({ type, id, encrypted_content }: JsonObject): JsonObject => ({
  type,
  id,
  encrypted_content,
});

/** What `/responses/compact` returned, if the block came from there. It replaces all input before it. */
export function windowOf(block: Block): JsonObject[] | undefined {
  if (!isCompaction(block) || !Array.isArray(block.before) || !Array.isArray(block.after)) return undefined;
  return [...block.before, toCompactionItem(block), ...block.after];
}

/** The output of `/responses/compact` as one block, so that what the server retained is not taken for the model's words. */
export function toWindowBlock(output: Block[]): Block | undefined {
  const at = output.findLastIndex(isCompaction);
  const item = output[at];
  return item && { ...item, before: output.slice(0, at), after: output.slice(at + 1) };
}

/** The answer, with the compaction that came first and its bill. */
export function afterCompaction(block: Block, pass: Usage | undefined, answer: AssistantMessage): AssistantMessage {
  const content = [block, ...answer.content];
  const last = answer.usage;
  if (!pass) return { ...answer, content };
  const sum = (name: Exclude<keyof Usage, "cost">): number => (pass[name] ?? 0) + (last?.[name] ?? 0);
  const usage = {
    input: sum("input"),
    output: sum("output"),
    cacheRead: sum("cacheRead"),
    cacheWrite: sum("cacheWrite"),
    totalTokens: sum("totalTokens"),
    // Only the last pass's reasoning is in the answer.
    ...(last?.reasoning && { reasoning: last.reasoning }),
    prompt: last ? (last.prompt ?? last.input + last.cacheRead + last.cacheWrite) : 0,
  };
  return { ...answer, content, usage };
}
