import { ThreadkeepError } from "../../shared/error.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import {
  type AssistantMessage,
  type Block,
  isToolCall,
  type StopReason,
  type Usage,
} from "../../transcript/message.js";
import { toArguments } from "../shared/answer-parts.js";
import { text, throwIfFailure } from "../shared/wire-answer.js";
import { toWindowBlock } from "./compaction-items.js";
import { usageOf, usageSchema } from "./read-usage.js";

const parts = z.array(z.object({ text, refusal: text, annotations: z.array(z.unknown()).nullish() })).nullish();
const messageSchema = z.object({ id: text, phase: text, content: parts });
const reasoningSchema = z.object({ encrypted_content: text, summary: parts, content: parts });
const callSchema = z.object({ id: text, call_id: z.string(), name: z.string(), namespace: text, arguments: text });
const responseSchema = z.object({
  id: text,
  status: text,
  incomplete_details: z.object({ reason: text }).nullish(),
  output: z.array(z.looseObject({ type: z.string() })),
  usage: usageSchema.nullish(),
});

/** Any other item shows that the server ran a tool or compacted, and so read the prompt more than once. */
const OF_ONE_PASS = ["message", "reasoning", "function_call"];
const FAILURES = ["content_filter", "failed", "cancelled", "queued", "in_progress"];

const read = <T>(schema: z.ZodType<T>, value: unknown): T =>
  validate(schema, value, "INVALID_MESSAGE", "answer from the server (check that baseURL names a Responses API)");

export function fromResponse(response: unknown): AssistantMessage {
  throwIfFailure(response);
  const { id, status, incomplete_details: incomplete, output, usage } = read(responseSchema, response);
  const reason = incomplete?.reason ?? status;
  const cutShort = FAILURES.includes(reason ?? "") ? "error" : status === "incomplete" ? "length" : undefined;
  const content = output.flatMap((item) => toBlocks(item as Block, cutShort !== undefined));
  const stopReason: StopReason = cutShort ?? (content.some(isToolCall) ? "toolUse" : "stop");
  const refused = output.some(
    (item) => item.type === "message" && read(messageSchema, item).content?.some(({ refusal }) => refusal),
  );
  const rawStopReason = refused ? "refusal" : reason;
  const tookPasses = output.some(({ type }) => !OF_ONE_PASS.includes(type));
  return {
    role: "assistant",
    content,
    stopReason,
    ...(rawStopReason && { rawStopReason }),
    ...(stopReason === "error" && { errorMessage: `The provider ended the answer: ${reason}.` }),
    ...(usage && { usage: { ...usageOf(usage), ...(tookPasses && { prompt: 0 }) } }),
    ...(id && { responseId: id }),
  };
}

/** What `/responses/compact` returns. */
export function fromCompacted(response: unknown): { block: Block; usage?: Usage } {
  throwIfFailure(response);
  const { output, usage } = read(responseSchema, response);
  const block = toWindowBlock(output as Block[]);
  if (!block) throw new ThreadkeepError("INVALID_MESSAGE", "The server's compaction has no compaction item.");
  return { block, ...(usage && { usage: usageOf(usage) }) };
}

function toBlocks(item: Block, cutShort: boolean): Block[] {
  if (item.type === "reasoning") {
    const { encrypted_content: encrypted, summary, content } = read(reasoningSchema, item);
    const thinking = ((summary?.length ? summary : content) ?? []).map((part) => part.text).join("\n\n");
    // Without its encrypted content the item would point at something that the server has not kept.
    return [{ type: "thinking", thinking, ...(encrypted && { thinkingSignature: JSON.stringify(item) }) }];
  }
  if (item.type === "function_call") {
    const { id, call_id: callId, name, namespace, arguments: raw } = read(callSchema, item);
    const call = {
      type: "toolCall" as const,
      id: id ? `${callId}|${id}` : callId,
      name,
      arguments: toArguments(raw, cutShort),
    };
    return [{ ...call, ...(namespace && { namespace }) }];
  }
  if (item.type !== "message") return [item];
  const { id, phase, content } = read(messageSchema, item);
  return (content ?? []).map(({ text: said, refusal, annotations }) => ({
    type: "text",
    text: said ?? refusal ?? "",
    ...(id && { textSignature: JSON.stringify({ v: 1, id, ...(phase && { phase }) }) }),
    // The signature is dropped with the reasoning before it, and the phase has to outlast that.
    ...(phase && { phase }),
    ...(annotations?.length && { annotations }),
  }));
}
