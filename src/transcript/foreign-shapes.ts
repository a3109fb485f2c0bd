import { ThreadkeepError } from "../shared/error.js";
import { isObject, type JsonObject } from "../shared/json.js";

// A message may have fields and blocks that Threadkeep does not know. These are the ones in which other libraries keep
// calls, results, reasoning or usage: stored as they are, they would never be paired, sent or counted.

const CALL = 'Give each call as a block of an assistant message: { type: "toolCall", id, name, arguments: { … } }';
const RESULT = 'Give each result as a message of its own: { role: "toolResult", toolCallId, content }';
const THINKING = 'Give reasoning as a block: { type: "thinking", thinking }';
const CONTENT = 'Give { role: "user" or "assistant", content }, where content is text or an array of blocks';
const USAGE = "Give usage: { input, output, cacheRead, cacheWrite }, where input excludes cached tokens";
const STOP = 'Give stopReason: "stop", "length" or "toolUse"';
const FILE = 'Give media as a block: { type: "image" or "file", mimeType, data }';
const SYSTEM = "Pass instructions as the system option of step";

type Sign = readonly [whose: string, advice: string];

const signs = (whose: string, advice: string, ...names: string[]): Array<[string, Sign]> =>
  names.map((name) => [name, [whose, advice]]);

const ROLES = new Map([
  ...signs("OpenAI's or the AI SDK's", RESULT, "tool", "function"),
  ...signs("OpenAI's or the AI SDK's", SYSTEM, "system", "developer"),
  ...signs("Gemini's", CONTENT, "model"),
  ...signs("LangChain's", CONTENT, "human", "ai"),
]);

const FIELDS = new Map([
  ...signs("OpenAI's or LangChain's", CALL, "tool_calls", "function_call", "invalid_tool_calls"),
  ...signs("OpenAI's or LangChain's", RESULT, "tool_call_id"),
  ...signs("OpenAI's", THINKING, "reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"),
  ...signs("OpenAI's", CONTENT, "refusal", "choices"),
  ...signs("OpenAI's", FILE, "audio"),
  ...signs("Ollama's", THINKING, "thinking"),
  ...signs("Ollama's or OpenRouter's", FILE, "images"),
  ...signs("Anthropic's", STOP, "stop_reason"),
  ...signs("the AI SDK's or Mistral's", CALL, "toolCalls", "toolInvocations"),
  ...signs("the AI SDK's", FILE, "experimental_attachments"),
  ...signs("Gemini's or the AI SDK's", CONTENT, "parts", "candidates"),
  ...signs("LangChain's", CONTENT, "lc", "additional_kwargs"),
  ...signs("LangChain's or Gemini's", USAGE, "usage_metadata", "usageMetadata"),
]);

const BLOCK_TYPES = new Map([
  ...signs("Anthropic's", CALL, "tool_use"),
  ...signs("Anthropic's", RESULT, "tool_result"),
  ...signs("the AI SDK's", CALL, "tool-call"),
  ...signs("the AI SDK's", RESULT, "tool-result"),
  ...signs("the AI SDK's or LangChain's", THINKING, "reasoning"),
  ...signs("LangChain's", CALL, "tool_call", "functionCall"),
  ...signs("OpenAI's", CALL, "function_call"),
  ...signs("OpenAI's", RESULT, "function_call_output", "function_call_result"),
]);

/** Of blocks that have no `type`. */
const BLOCK_FIELDS = new Map([
  ...signs("Gemini's or Bedrock's", CALL, "functionCall", "toolUse"),
  ...signs("Gemini's or Bedrock's", RESULT, "functionResponse", "toolResult"),
]);

const USAGE_FIELDS = ["prompt_tokens", "input_tokens", "inputTokens", "promptTokens", "promptTokenCount"];

/** Throws if a message is in another library's shape. */
export function refuseForeignShape(message: unknown): void {
  if (!isObject(message)) return;
  const { role, content, usage } = message;
  refuse(ROLES.get(role as string), "the role", role);
  for (const name in message)
    if (FIELDS.has(name) && holdsSomething(message[name])) refuse(FIELDS.get(name), "the field", name);
  // What a tool returned is its own business.
  if (Array.isArray(content) && role !== "toolResult")
    for (const block of content) if (isObject(block)) refuseForeignBlock(block, role);
  const counted = isObject(usage) && usage.input === undefined && USAGE_FIELDS.find((name) => name in usage);
  if (counted) refuse(["a provider's", USAGE], "the field", `usage.${counted}`);
}

function refuseForeignBlock(block: JsonObject, role: unknown): void {
  const { type } = block;
  if (type === undefined) for (const name in block) refuse(BLOCK_FIELDS.get(name), "a block with", name);
  // The AI SDK has no other shape for a tool that the provider ran itself.
  const isProviders = role === "assistant" && (type === "tool-result" || block.providerExecuted === true);
  if (!isProviders) refuse(BLOCK_TYPES.get(type as string), "a block of type", type);
}

/** Clients fill in the fields that they have no use for with `null` or an empty value. */
function holdsSomething(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

function refuse(sign: Sign | undefined, what: string, name: unknown): void {
  if (!sign) return;
  throw new ThreadkeepError(
    "INVALID_MESSAGE",
    `Invalid message. It has ${what} "${name}", which is ${sign[0]} shape and not Threadkeep's. ${sign[1]}. ` +
      "An adapter, such as threadkeep/openai, converts a model's answers for you.",
  );
}
