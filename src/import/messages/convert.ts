import { fromAnthropicMessage } from "../../adapters/anthropic/from-anthropic-message.js";
import { fromChatCompletion } from "../../adapters/openai/from-chat-completion.js";
import { fromResponse } from "../../adapters/openai/from-response.js";
import { without } from "../../adapters/openai/host-params.js";
import { fromDataUrl } from "../../adapters/shared/data-url.js";
import { ThreadkeepError } from "../../shared/error.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import { refuseForeignShape } from "../../transcript/foreign-shapes.js";
import type { AssistantMessage, Block, ModelMessage, ToolResultMessage } from "../../transcript/message.js";
import { TIME_FIELDS } from "./times.js";

// The three APIs' shapes can be told apart message by message. Answers go through the adapters' own conversions.

const CHAT_FIELDS = ["tool_calls", "function_call", "reasoning_content", "reasoning", "reasoning_details", "refusal"];
const CHAT_MEDIA = ["audio", "images"];

const contentSchema = z.union(
  [z.string(), z.array(z.looseObject({ type: z.string() }))],
  z.saying("expected text, or an array of blocks that each have a type"),
);

/** What an assistant's content may hold in OpenAI's APIs. */
const OPENAI_PARTS = ["text", "refusal", "output_text"];

/** Reasoning, a compaction, and the calls and results of tools other than functions, which are kept as they are. */
const ANSWER_ITEM =
  /^(?!function_call_output$)(?:reasoning$|compaction$|mcp_|tool_search_|[a-z_]{1,40}_call(?:_output)?$)/;

export const isInstruction = ({ role }: JsonObject): boolean => role === "system" || role === "developer";

/** A Responses API answer comes as several items: reasoning, text and calls. */
export const isAnswerItem = ({ type, role, content }: JsonObject): boolean =>
  role === undefined
    ? typeof type === "string" && ANSWER_ITEM.test(type)
    : role === "assistant" && Array.isArray(content) && content.some((part) => part?.type === "output_text");

/** One message or item as Threadkeep's messages. `callId` is for a call of the kind that has none. */
export function convert(item: JsonObject, callId: string): ModelMessage[] {
  const { role, type, content } = item;
  if (type === "item_reference") throw invalid("It only refers to an item on OpenAI's servers. Give the item itself.");
  if (isAnswerItem(item)) {
    // Some items are sent back as they are, and the API refuses fields that it does not know.
    const output = [{ type: "message", ...without(item, ["model", ...TIME_FIELDS]) }];
    return [{ ...fromResponse({ output }), api: "openai-responses", provider: "openai" }];
  }
  if (type === "function_call_output") return [resultOf(item.call_id, item.output)];
  if (role === "tool") return [resultOf(item.tool_call_id, content)];
  if (role === "function") return [resultOf(item.name, content)];
  if (role === "assistant" || role === "user") refuseUnreadFields(item);
  if (role === "assistant") return [answerOf(item, callId)];
  if (role === "user") return fromUser(item);
  throw invalid(`Its role is ${JSON.stringify(role)}. Expected user, assistant, tool, function, system or developer.`);
}

/** Other libraries keep calls, reasoning and files in fields that the conversions would pass over in silence. */
function refuseUnreadFields(item: JsonObject): void {
  const read = [
    "content",
    ...(item.role === "assistant" ? [...CHAT_FIELDS, ...CHAT_MEDIA, "stop_reason", "usage"] : []),
  ];
  refuseForeignShape(without(item, read));
}

const invalid = (message: string): ThreadkeepError => new ThreadkeepError("INVALID_MESSAGE", message);

function blocksIn(content: unknown): Array<Block & JsonObject> {
  const given = validate(contentSchema, content ?? [], "INVALID_MESSAGE", "content");
  return typeof given === "string" ? [{ type: "text", text: given }] : (given as Array<Block & JsonObject>);
}

function answerOf(item: JsonObject, callId: string): AssistantMessage {
  const blocks = blocksIn(item.content);
  const isChat =
    [...CHAT_FIELDS, ...CHAT_MEDIA].some((field) => item[field]) || blocks.some(({ type }) => type === "refusal");
  if (!isChat) {
    if (item.content === undefined) throw invalid("It has no content.");
    const isAnthropic = "stop_reason" in item || blocks.some(({ type }) => !OPENAI_PARTS.includes(type));
    const { stop_reason, usage } = item;
    const answer = fromAnthropicMessage({ content: blocks, stop_reason, usage: stop_reason ? usage : undefined });
    return { ...answer, ...(isAnthropic && { api: "anthropic-messages", provider: "anthropic" }) };
  }
  const foreign = blocks.find(({ type }) => !OPENAI_PARTS.includes(type));
  if (foreign) throw invalid(`It has OpenAI's fields, and a block of type ${JSON.stringify(foreign.type)}.`);
  const message = {
    ...item,
    content: blocks.map((block) => (block.type === "refusal" ? { type: "text", text: block.refusal } : block)),
    tool_calls: item.function_call ? [{ id: callId, function: item.function_call }] : callsIn(item.tool_calls),
  };
  return { ...fromChatCompletion({ choices: [{ message }] }), api: "openai-completions", provider: "openai" };
}

/** A custom tool takes plain text, which is kept as an argument. */
function callsIn(calls: unknown): unknown {
  if (!Array.isArray(calls)) return calls;
  return calls.map((call) =>
    isObject(call) && isObject(call.custom)
      ? { id: call.id, function: { name: call.custom.name, arguments: { input: call.custom.input } } }
      : call,
  );
}

/** Anthropic's results are blocks of a user's message. */
function fromUser({ content, name }: JsonObject): ModelMessage[] {
  if (content === undefined || content === null) throw invalid("It has no content.");
  const blocks = blocksIn(content);
  const results = blocks
    .filter(({ type }) => type === "tool_result")
    .map((block) => ({ ...resultOf(block.tool_use_id, block.content), isError: block.is_error === true }));
  const said = blocks.filter(({ type }) => type !== "tool_result").map(withImageInline);
  if (said.length === 0 && results.length > 0) return results;
  const speaker = typeof name === "string" && name !== "" && { speaker: name };
  return [...results, { role: "user", content: typeof content === "string" ? content : said, ...speaker }];
}

function resultOf(id: unknown, output: unknown): ToolResultMessage {
  if (typeof id !== "string") throw invalid("It is a tool's result, and does not name its call.");
  // Hosts often store what a tool returned, and turn it into text only when sending.
  const isData = output !== undefined && output !== null && !contentSchema.safeParse(output).success;
  const content = blocksIn(isData ? JSON.stringify(output) : output).map(withImageInline);
  return { role: "toolResult", toolCallId: id, content };
}

/** Every provider, pi and OpenClaw can read an image in this form. Other media is stored as it came. */
function withImageInline(block: Block & JsonObject): Block {
  const link = block.type === "image_url" || block.type === "input_image" ? block.image_url : undefined;
  const url = isObject(link) ? link.url : link;
  const inline = typeof url === "string" && fromDataUrl(url);
  return inline ? { type: "image", ...inline } : block;
}
