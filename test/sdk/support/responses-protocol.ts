import { type AssistantMessage, type Block, type ModelMessage, promptTokens, textOf } from "threadkeep";
import type { Protocol } from "./wire-server.js";

interface Item {
  type?: string;
  role?: string;
  id?: string;
  content?: string | Block[];
  summary?: Array<{ type: string; text: string }>;
  encrypted_content?: string;
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: string | Block[];
  status?: string;
  phase?: string;
}

interface ResponsesBody {
  instructions?: string;
  input: string | Item[];
  tools?: Array<{ name: string; description?: string; parameters?: Record<string, unknown> }>;
  max_output_tokens?: number;
}

const isSystem = ({ role }: Item) => role === "system" || role === "developer";
const unique = () => crypto.randomUUID().slice(0, 8);
const pieces = (text = "") => text.match(/.{1,8}/gsu) ?? [];

function blocksOf(content: Item["content"] = []): Block[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return content.map((part) => ("text" in part ? { type: "text", text: part.text } : part));
}

/** The ids of items that followed reasoning say so, which lets the strict provider miss that reasoning. */
function answerBlocksOf(item: Item): Block[] {
  const afterReasoning = item.id?.includes("_after_reasoning");
  if (item.type === "reasoning") {
    const thinking = (item.summary ?? []).map(({ text }) => text).join("");
    return [{ type: "thinking", thinking, thinkingSignature: item.encrypted_content }];
  }
  if (item.type === "function_call") {
    const id = afterReasoning ? `${item.call_id}|${item.id}` : item.call_id;
    return [{ type: "toolCall", id, name: item.name, arguments: JSON.parse(item.arguments ?? "") }];
  }
  if (item.role !== "assistant") throw new Error(`An input item of type ${item.type} is not served: nothing is stored`);
  return blocksOf(item.content).map((block) =>
    afterReasoning ? { ...block, textSignature: "msg_after_reasoning" } : block,
  );
}

function messagesOf(items: Item[]): ModelMessage[] {
  const messages: ModelMessage[] = [];
  for (const item of items) {
    const last = messages.at(-1);
    if (item.role === "user") messages.push({ role: "user", content: blocksOf(item.content) });
    else if (item.type === "function_call_output")
      messages.push({ role: "toolResult", toolCallId: item.call_id ?? "", content: blocksOf(item.output) });
    else if (last?.role === "assistant") last.content.push(...answerBlocksOf(item));
    else messages.push({ role: "assistant", content: answerBlocksOf(item) });
  }
  return messages;
}

function outputOf({ content }: AssistantMessage): Item[] {
  const mark = content.some(({ type }) => type === "thinking") ? "_after_reasoning" : "";
  const phase = content.some(({ type }) => type === "toolCall") ? "commentary" : "final_answer";
  return (content as Array<Record<string, string>>).map((block) => {
    if (block.type === "thinking") {
      const summary = block.thinking ? [{ type: "summary_text", text: block.thinking }] : [];
      return { type: "reasoning", id: `rs_${unique()}`, summary, encrypted_content: block.thinkingSignature };
    }
    if (block.type === "toolCall") {
      const call = { call_id: block.id, name: block.name, arguments: JSON.stringify(block.arguments) };
      return { type: "function_call", id: `fc${mark}_${unique()}`, status: "completed", ...call };
    }
    if (block.type !== "text") return block;
    const parts = [{ type: "output_text", text: block.text, annotations: [] }];
    return {
      type: "message",
      id: `msg${mark}_${unique()}`,
      role: "assistant",
      status: "completed",
      phase,
      content: parts,
    };
  });
}

function responseOf(answer: AssistantMessage) {
  const [input, output] = [promptTokens(answer.usage), answer.usage?.output ?? 0];
  const cutShort = answer.stopReason === "length";
  return {
    id: `resp_${unique()}`,
    object: "response",
    created_at: 1,
    model: "agent",
    status: cutShort ? "incomplete" : "completed",
    error: null,
    incomplete_details: cutShort ? { reason: "max_output_tokens" } : null,
    output: outputOf(answer),
    usage: {
      input_tokens: input,
      input_tokens_details: { cached_tokens: answer.usage?.cacheRead ?? 0 },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input + output,
    },
  };
}

/** The events between an item's start and its end, and the item as it starts. */
function growthOf(item: Item): { empty: Item; steps: Array<{ type: string; [field: string]: unknown }> } {
  if (item.type === "function_call") {
    const steps = [
      ...pieces(item.arguments).map((delta) => ({ type: "function_call_arguments.delta", delta })),
      { type: "function_call_arguments.done", name: item.name, arguments: item.arguments },
    ];
    return { empty: { ...item, status: "in_progress", arguments: "" }, steps };
  }
  if (item.type === "reasoning") {
    const steps = (item.summary ?? []).flatMap((part, summary_index) => [
      { type: "reasoning_summary_part.added", summary_index, part: { ...part, text: "" } },
      { type: "reasoning_summary_text.delta", summary_index, delta: part.text },
      { type: "reasoning_summary_text.done", summary_index, text: part.text },
      { type: "reasoning_summary_part.done", summary_index, part },
    ]);
    return { empty: { ...item, summary: [], encrypted_content: undefined }, steps };
  }
  if (item.type !== "message") return { empty: item, steps: [] };
  const steps = (item.content as Array<{ type: string; text: string }>).flatMap((part, content_index) => [
    { type: "content_part.added", content_index, part: { ...part, text: "" } },
    ...pieces(part.text).map((delta) => ({ type: "output_text.delta", content_index, delta, logprobs: [] })),
    { type: "output_text.done", content_index, text: part.text, logprobs: [] },
    { type: "content_part.done", content_index, part },
  ]);
  return { empty: { ...item, status: "in_progress", content: [] }, steps };
}

export function responseEvents(response: { status: string; output: Item[] }) {
  const events = [
    { type: "created", response: { ...response, status: "in_progress", output: [], usage: null } },
    ...response.output.flatMap((item, output_index) => {
      const { empty, steps } = growthOf(item);
      return [
        { type: "output_item.added", output_index, item: empty },
        ...steps.map((step) => ({ ...step, output_index, item_id: item.id })),
        { type: "output_item.done", output_index, item },
      ];
    }),
    { type: response.status, response },
  ];
  return events.map((data, sequence_number) => {
    const type = `response.${data.type}`;
    return { event: type, data: { ...data, type, sequence_number } };
  });
}

export const responsesProtocol: Protocol<ResponsesBody> = {
  path: "/responses",
  read({ instructions, input, tools, max_output_tokens }) {
    const items = typeof input === "string" ? [{ role: "user", content: input }] : input;
    const system = [...(instructions ? [{ content: instructions }] : []), ...items.filter(isSystem)];
    return {
      system: textOf({ content: system.flatMap(({ content }) => blocksOf(content)) }),
      tools: tools?.map(({ name, description, parameters }) => ({ name, description, parameters })),
      messages: messagesOf(items.filter((item) => !isSystem(item))),
      maxTokens: max_output_tokens,
    };
  },
  whole: responseOf,
  events: (answer) => responseEvents(responseOf(answer)),
  error: (message) => ({ error: { message, type: "invalid_request_error", param: null, code: null } }),
};
