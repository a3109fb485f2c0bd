import type { AgentInputItem, protocol } from "@openai/agents";
import type { AssistantMessage, Block, Message, ToolResultMessage, Usage, UserMessage } from "../../index.js";
import { usageOf as rawUsageOf, usageSchema } from "../openai/read-usage.js";
import { toArguments, toUsage } from "../shared/answer-parts.js";
import { OPAQUE, withExtras } from "./extras.js";
import { toBlock, unmarked } from "./parts.js";

const RESULTS = [
  "function_call_result",
  "computer_call_result",
  "shell_call_output",
  "apply_patch_call_output",
] as const;
type ResultItem = Extract<AgentInputItem, { type: (typeof RESULTS)[number] }>;

export const isResult = (item: AgentInputItem): item is ResultItem => RESULTS.some((type) => type === item.type);
export const isUser = (item: AgentInputItem): item is protocol.UserMessageItem =>
  "role" in item && item.role === "user";

/** The SDK's items as messages. Neighbouring items of the model's make one answer. */
export function toMessages(items: readonly AgentInputItem[]): Message[] {
  const messages: Message[] = [];
  let reasoned = false;
  for (const item of items) {
    if (isUser(item)) messages.push(toUserMessage(item));
    else if (isResult(item)) messages.push(toResult(item));
    else if ("role" in item && item.role === "system")
      messages.push({ role: "custom", customType: "openai-agents.system", content: item.content });
    else {
      let answer = messages.at(-1);
      if (answer?.role !== "assistant") {
        answer = { role: "assistant", content: [] };
        messages.push(answer);
        reasoned = false;
      }
      const blocks = toAnswerBlocks(item);
      answer.content.push(...(reasoned ? blocks.map((block) => withExtras(block, { needsReasoning: true })) : blocks));
      reasoned ||= item.type === "reasoning";
    }
  }
  return messages;
}

export interface ModelOutput {
  output: AgentInputItem[];
  /** Of this one call. The usage of a run is a sum, which says nothing about the size of the context. */
  usage: protocol.UsageData;
  responseId?: string;
  /** The server's own, which has what the SDK leaves out. */
  rawUsage?: unknown;
  providerData?: Record<string, unknown>;
}

/** With these the server has read the prompt more than once, and the usage is a sum. */
const OF_SEVERAL_PASSES: unknown[] = [
  "hosted_tool_call",
  "compaction",
  "tool_search_output",
  "shell_call_output",
  "program_output",
];

/** A model's response as an answer, and what follows it if the provider ran tools itself. */
export function fromResponse({ output, usage, rawUsage, responseId }: ModelOutput): [AssistantMessage, ...Message[]] {
  const messages = toMessages(output);
  const content = messages[0]?.role === "assistant" ? (messages.shift() as AssistantMessage).content : [];
  const cutShort = output.some((item) => "status" in item && item.status === "incomplete");
  const raw = rawUsage === undefined ? undefined : usageSchema.safeParse(rawUsage).data;
  const billed = raw?.input_tokens ? rawUsageOf(raw) : usageOf(usage);
  const tookPasses = output.some(({ type }) => OF_SEVERAL_PASSES.includes(type));
  const answer: AssistantMessage = {
    role: "assistant",
    content,
    usage: tookPasses ? { ...billed, prompt: 0 } : billed,
    responseId,
  };
  return [cutShort ? { ...answer, stopReason: "length" } : answer, ...messages];
}

function usageOf({ inputTokens, outputTokens, inputTokensDetails, outputTokensDetails }: protocol.UsageData): Usage {
  const details = { ...[inputTokensDetails].flat()[0], ...[outputTokensDetails].flat()[0] };
  return toUsage(inputTokens, outputTokens, details);
}

export function toUserMessage({ role, content, ...item }: protocol.UserMessageItem): UserMessage {
  return withExtras(
    { role, content: typeof content === "string" ? content : content.map(toBlock) },
    { item: unmarked(item) },
  );
}

function toResult({ callId, output, ...item }: ResultItem): ToolResultMessage {
  const result = (content: Block[], form?: "string" | "text"): ToolResultMessage =>
    withExtras({ role: "toolResult", toolCallId: callId, content }, { item: unmarked(item), form });
  if (typeof output === "string") return result([{ type: "text", text: output }], "string");
  if (output === undefined) return result([], "string");
  if (!Array.isArray(output)) {
    if (output.type !== "computer_screenshot")
      return result([toBlock(output)], output.type === "text" ? "text" : undefined);
    const { type: _type, data, ...rest } = output;
    return result([toBlock({ ...rest, type: "input_image", image: data })]);
  }
  return result(
    item.type === "shell_call_output" ? [{ type: "text", text: JSON.stringify(output) }] : output.map(toBlock),
  );
}

function toAnswerBlocks(given: AgentInputItem): Block[] {
  if ("role" in given && given.role === "assistant") {
    const { content, id, ...item } = given;
    return content.map((said, index) => {
      const { text, refusal, ...part }: { text?: string; refusal?: string; type: string } = said;
      const words = text ?? refusal;
      const block: Block = words === undefined ? { type: OPAQUE } : { type: "text", text: words };
      const { phase } = item;
      return withExtras(
        { ...block, textSignature: id, ...(phase && { phase }) },
        { item, part, ...(index > 0 && { continues: true }) },
      );
    });
  }
  switch (given.type) {
    case "reasoning": {
      const thinking = [...given.content, ...(given.rawContent ?? [])].map(({ text }) => text).join("\n\n");
      return [withExtras({ type: "thinking", thinking, thinkingSignature: given.id ?? "reasoning" }, { item: given })];
    }
    case "function_call": {
      const { callId: id, name, arguments: source, ...item } = given;
      const parsed = toArguments(source);
      const extras = { item, ...(JSON.stringify(parsed) !== source && { source }) };
      return [withExtras({ type: "toolCall", id, name, arguments: parsed }, extras)];
    }
    case "computer_call":
    case "shell_call":
    case "apply_patch_call": {
      const { callId: id, type, id: itemId, status, providerData, ...action } = given;
      const item = { type, id: itemId, status, providerData };
      return [withExtras({ type: "toolCall", id, name: type.replace(/_call$/, ""), arguments: action }, { item })];
    }
    default:
      return [withExtras({ type: OPAQUE }, { item: given })];
  }
}
