import { type AssistantMessage, type Block, type ModelMessage, promptTokens, textOf, toolCallsOf } from "threadkeep";
import type { Protocol } from "./wire-server.js";

interface ChatMessage {
  role: string;
  content?: string | null | Block[];
  tool_call_id?: string;
  tool_calls?: Array<{ id: string; function: { name: string; arguments: string } }>;
}

interface ChatBody {
  messages: ChatMessage[];
  tools?: Array<{ function: { name: string } }>;
  max_tokens?: number;
  max_completion_tokens?: number;
}

const isSystem = ({ role }: ChatMessage) => role === "system" || role === "developer";
const blocksOf = ({ content }: ChatMessage): Block[] =>
  !content ? [] : typeof content === "string" ? [{ type: "text", text: content }] : content;

function messageOf(message: ChatMessage): ModelMessage {
  const content = blocksOf(message);
  if (message.role === "tool") return { role: "toolResult", toolCallId: message.tool_call_id ?? "", content };
  if (message.role !== "assistant") return { role: message.role as "user", content };
  const calls = (message.tool_calls ?? []).map(({ id, function: call }) => ({
    type: "toolCall",
    id,
    name: call.name,
    arguments: JSON.parse(call.arguments),
  }));
  return { role: "assistant", content: [...content, ...calls] };
}

function partsOf(answer: AssistantMessage) {
  const calls = toolCallsOf(answer).map(({ id, name, arguments: args }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const [input, output] = [promptTokens(answer.usage), answer.usage?.output ?? 0];
  return {
    head: { id: `chatcmpl-${crypto.randomUUID()}`, created: 1, model: "agent" },
    text: textOf(answer),
    calls,
    finish_reason: calls.length > 0 ? "tool_calls" : answer.stopReason === "length" ? "length" : "stop",
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}

export const chatProtocol: Protocol<ChatBody> = {
  path: "/chat/completions",
  read: ({ messages, tools, max_tokens, max_completion_tokens }) => ({
    system: textOf({ content: messages.filter(isSystem).flatMap(blocksOf) }),
    tools: tools?.map((tool) => tool.function),
    messages: messages.filter((message) => !isSystem(message)).map(messageOf),
    maxTokens: max_completion_tokens ?? max_tokens,
  }),
  whole(answer) {
    const { head, text, calls, finish_reason, usage } = partsOf(answer);
    const message = { role: "assistant", content: text || null, ...(calls.length > 0 && { tool_calls: calls }) };
    return { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage };
  },
  events(answer) {
    const { head, text, calls, finish_reason, usage } = partsOf(answer);
    const chunk = (choices: object[], rest?: object) => ({
      data: { ...head, object: "chat.completion.chunk", choices, ...rest },
    });
    const deltas = [
      { role: "assistant", content: "" },
      ...(text.match(/.{1,8}/gsu) ?? []).map((content) => ({ content })),
      ...calls.flatMap((call) => [
        { tool_calls: [{ ...call, function: { ...call.function, arguments: "" } }] },
        { tool_calls: [{ index: call.index, function: { arguments: call.function.arguments } }] },
      ]),
    ];
    return [
      ...deltas.map((delta) => chunk([{ index: 0, delta, finish_reason: null }])),
      chunk([{ index: 0, delta: {}, finish_reason }]),
      chunk([], { usage }),
      { data: "[DONE]" },
    ];
  },
  error: (message) => ({ error: { message, type: "invalid_request_error", param: null, code: null } }),
};
