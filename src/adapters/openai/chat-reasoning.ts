import { isObject, type JsonObject } from "../../shared/json.js";
import * as z from "../../shared/schema.js";
import {
  type AssistantMessage,
  type Block,
  isThinking,
  type ToolCallBlock,
  toolCallsOf,
} from "../../transcript/message.js";
import { text } from "../shared/wire-answer.js";
import type { Endpoint } from "./endpoint.js";

/** Where compatible servers put reasoning. A thinking block's signature names its field, so that it returns there. */
export const REASONING_FIELDS = ["reasoning_content", "reasoning"] as const;

/** Gemini takes this for the signature of a call that it did not make. */
const UNSIGNED = "skip_thought_signature_validator";

export const extraContent = z.looseObject({ google: z.looseObject({ thought_signature: text }).nullish() }).nullish();

export const reasoningSchema = z.object({
  reasoning_content: text,
  reasoning: text,
  reasoning_details: z.array(z.record(z.string(), z.unknown())).nullish(),
  extra_content: extraContent,
});

/** State that only its model can read is kept on the thinking block, so that whatever drops the one drops the other. */
export function toThinking(message: z.infer<typeof reasoningSchema>): Block[] {
  const { reasoning_content: content, reasoning_details: details, extra_content: extra } = message;
  const state = { ...(details?.length && { reasoning_details: details }), ...(extra && { extra_content: extra }) };
  // DeepSeek wants an empty one back too.
  const field = REASONING_FIELDS.find((name) => message[name]) ?? (content === "" ? "reasoning_content" : undefined);
  const thinkingSignature = field ?? Object.keys(state)[0];
  return thinkingSignature
    ? [{ type: "thinking", thinking: field ? (message[field] as string) : "", thinkingSignature, ...state }]
    : [];
}

const isFromProvider = (answer: AssistantMessage, { provider }: Endpoint): boolean =>
  !provider || (answer.provider ?? provider) === provider;

export const isFromModel = (answer: AssistantMessage, endpoint: Endpoint): boolean =>
  isFromProvider(answer, endpoint) && (answer.model ?? endpoint.name) === endpoint.name;

/** The fields of an assistant message that give its reasoning back. */
export function reasoningOf(answer: AssistantMessage, endpoint: Endpoint): JsonObject {
  const fields: JsonObject = {};
  const isOwn = isFromModel(answer, endpoint);
  for (const block of isFromProvider(answer, endpoint) ? answer.content.filter(isThinking) : []) {
    const field = REASONING_FIELDS.find((name) => name === block.thinkingSignature);
    if (field) fields[field] = (fields[field] ?? "") + block.thinking;
    for (const name of ["reasoning_details", "extra_content"])
      if (isOwn && name in block) fields[name] = Reflect.get(block, name);
  }
  const [call] = toolCallsOf(answer);
  if (call && endpoint.isGemini && endpoint.isOpenRouter) {
    const standIn = { type: "reasoning.encrypted", data: UNSIGNED, id: call.id, format: "google-gemini-v1", index: 0 };
    fields.reasoning_details ??= [standIn];
  }
  return fields;
}

/** The field of a call that gives Gemini its signature. Of parallel calls only the first has one. */
export function signatureOf(call: ToolCallBlock, answer: AssistantMessage, endpoint: Endpoint): JsonObject {
  if (endpoint.isOpenRouter) return {};
  const own = isFromModel(answer, endpoint) ? call.thoughtSignature : undefined;
  const signature = own ?? (endpoint.isGemini && call === toolCallsOf(answer)[0] ? UNSIGNED : undefined);
  return signature ? { extra_content: { google: { thought_signature: signature } } } : {};
}

const DEMANDS = /deepseek|moonshot|kimi|xiaomi|mimo/i;
const learned = new WeakMap<object, Map<string, boolean>>();

/** Kimi takes an empty one for none. DeepSeek wants one on every answer, the others on those with calls. */
function withReasoningContent(messages: JsonObject[], id: string): JsonObject[] {
  const isDeepSeek = /deepseek/i.test(id);
  const lacks = ({ role, tool_calls: calls, reasoning_content: content, reasoning }: JsonObject): boolean =>
    role === "assistant" &&
    (isDeepSeek ? (content ?? reasoning) === undefined : Boolean(calls) && !content && !reasoning);
  return messages.map((message) => (lacks(message) ? { ...message, reasoning_content: " " } : message));
}

/**
 * Some thinking models refuse earlier calls without `reasoning_content`, also another model's, and some hosts of the same
 * models refuse the field. The id gives the first guess. After a refusal that names the field, `server` gets the other form.
 */
export async function sendWithReasoningContent<Answer>(
  server: object,
  id: string,
  messages: JsonObject[],
  send: (messages: JsonObject[]) => PromiseLike<Answer>,
): Promise<Answer> {
  const demands = learned.get(server)?.get(id) ?? DEMANDS.test(id);
  try {
    return await send(demands ? withReasoningContent(messages, id) : messages);
  } catch (error) {
    if (!namesTheField(error)) throw error;
    const filled = withReasoningContent(messages, id);
    if (filled.every((message, at) => message === messages[at])) throw error;
    const answer = await send(demands ? messages : filled);
    learned.set(server, new Map(learned.get(server)).set(id, !demands));
    return answer;
  }
}

function namesTheField(error: unknown): boolean {
  if (!isObject(error) || (error.status !== 400 && error.status !== 422)) return false;
  // OpenRouter has the upstream's words only in the body.
  return `${error.message}${JSON.stringify(error.error)}`.includes("reasoning_content");
}
