import type { AssistantMessage, Block, ModelMessage } from "threadkeep";
import type { Protocol } from "./wire-server.js";

interface WireBlock {
  type: string;
  text?: string;
  thinking?: string;
  signature?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: string | WireBlock[] | null;
  source?: { data: string; media_type: string };
  [field: string]: unknown;
}

interface MessagesBody {
  system?: string | WireBlock[];
  messages: Array<{ role: "user" | "assistant"; content: string | WireBlock[] }>;
  tools?: Array<{ name: string; description?: string; input_schema: Record<string, unknown> }>;
  max_tokens: number;
}

const listOf = (content: string | WireBlock[] = []): WireBlock[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;
const pieces = (text = "") => text.match(/.{1,8}/gsu) ?? [];

function blockOf({ cache_control: _breakpoint, ...block }: WireBlock): Block {
  if (block.type === "tool_use") return { type: "toolCall", id: block.id, name: block.name, arguments: block.input };
  if (block.type === "thinking")
    return { type: "thinking", thinking: block.thinking, thinkingSignature: block.signature };
  if (block.type === "image") return { type: "image", data: block.source?.data, mimeType: block.source?.media_type };
  return block;
}

function messagesOf({ role, content }: MessagesBody["messages"][number]): ModelMessage[] {
  const blocks = listOf(content);
  const results = blocks.filter(({ type }) => type === "tool_result");
  const rest = blocks.slice(results.length);
  if (rest.some(({ type }) => type === "tool_result")) throw new Error("tool_result blocks must come first");
  return [
    ...results.map((result) => ({
      role: "toolResult" as const,
      toolCallId: result.tool_use_id ?? "",
      content: listOf(result.content ?? []).map(blockOf),
    })),
    ...(rest.length > 0 || results.length === 0 ? [{ role, content: rest.map(blockOf) }] : []),
  ];
}

function wireBlockOf(block: WireBlock): WireBlock {
  if (block.type === "toolCall") return { type: "tool_use", id: block.id, name: block.name, input: block.arguments };
  if (block.type !== "thinking") return block;
  return { type: "thinking", thinking: block.thinking, signature: block.thinkingSignature as string };
}

/** A block that is already in Anthropic's shape is sent as it is. */
function messageOf({ content, stopReason, rawStopReason, usage }: AssistantMessage) {
  const blocks = (content as WireBlock[]).map(wireBlockOf);
  const ending = blocks.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
  return {
    id: `msg_${crypto.randomUUID()}`,
    type: "message",
    role: "assistant",
    model: "agent",
    content: blocks,
    stop_reason: rawStopReason ?? (stopReason === "length" ? "max_tokens" : ending),
    stop_sequence: null,
    usage: {
      input_tokens: usage?.input ?? 0,
      cache_read_input_tokens: usage?.cacheRead ?? 0,
      cache_creation_input_tokens: usage?.cacheWrite ?? 0,
      output_tokens: usage?.output ?? 0,
    },
  };
}

/** A block as it starts, and the deltas that complete it. */
function growthOf(block: WireBlock): [WireBlock, object[]] {
  if (block.type === "text") {
    const citations = ((block.citations ?? []) as object[]).map((citation) => ({ type: "citations_delta", citation }));
    return [
      { type: "text", text: "" },
      [...citations, ...pieces(block.text).map((text) => ({ type: "text_delta", text }))],
    ];
  }
  if (block.type === "thinking") {
    const thoughts = pieces(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking }));
    return [
      { ...block, thinking: "", signature: "" },
      [...thoughts, { type: "signature_delta", signature: block.signature }],
    ];
  }
  if (block.type === "compaction")
    return [{ ...block, content: null, encrypted_content: null }, [{ ...block, type: "compaction_delta" }]];
  if (block.type !== "tool_use" && block.type !== "server_tool_use") return [block, []];
  const json = pieces(JSON.stringify(block.input));
  return [{ ...block, input: {} }, json.map((partial_json) => ({ type: "input_json_delta", partial_json }))];
}

interface WireMessage {
  content: WireBlock[];
  stop_reason: string;
  usage: { output_tokens: number };
  context_management?: object;
}

/** A message as a stream. `totals` is the usage at its end, where the server's own passes have added to the input. */
export function messageEvents(
  { content, stop_reason, usage, context_management, ...head }: WireMessage,
  totals?: object,
) {
  return [
    {
      type: "message_start",
      message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
    },
    { type: "ping" },
    ...content.flatMap((block, index) => {
      const [content_block, deltas] = growthOf(block);
      return [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    {
      type: "message_delta",
      delta: { stop_reason, stop_sequence: null },
      usage: totals ?? { output_tokens: usage.output_tokens },
      context_management,
    },
    { type: "message_stop" },
  ].map((data) => ({ event: data.type, data }));
}

export const anthropicProtocol: Protocol<MessagesBody> = {
  path: "/messages",
  read({ system, messages, tools, max_tokens }) {
    if (!max_tokens) throw new Error("max_tokens: Field required");
    const blocks = [...(tools ?? []), ...listOf(system), ...messages.flatMap(({ content }) => listOf(content))];
    if (blocks.filter((block) => "cache_control" in block).length > 4)
      throw new Error("A maximum of 4 blocks with cache_control may be provided");
    return {
      system: listOf(system)
        .map(({ text }) => text)
        .join("\n"),
      tools: tools?.map(({ name, description, input_schema }) => ({ name, description, parameters: input_schema })),
      messages: messages.flatMap(messagesOf),
      maxTokens: max_tokens,
    };
  },
  whole: messageOf,
  events: (answer) => messageEvents(messageOf(answer)),
  error: (message) => ({ type: "error", error: { type: "invalid_request_error", message } }),
};
