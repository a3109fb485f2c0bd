import type { LlmRequest } from "../transcript/llm.js";
import { type Block, blocksOf, isText, isThinking, isToolCall, toolCallsOf } from "../transcript/message.js";
import { everyMessage, type RequestRule } from "./request-rules.js";
import { callSeal, ITEM_AFTER_REASONING, thinkingSeal } from "./signatures.js";

// This shares no code with the library's table of rules, which it is there to check.

export const STRICT_APIS = [
  "anthropic",
  "openai-chat",
  "openai-responses",
  "gemini",
  "bedrock",
  "mistral",
  "alternating",
] as const;

/** An API whose rules `strictProvider` can enforce. */
export type StrictApi = (typeof STRICT_APIS)[number];

interface ApiMode {
  rules: RequestRule[];
  maxRequestBytes?: number;
  maxImages?: number;
}

function callIds(holds: (id: string) => boolean, form: string): RequestRule {
  return everyMessage((message) => toolCallsOf(message).every(({ id }) => holds(id)), `a tool call id is not ${form}`);
}

function neverAfter(earlier: string, later: string): RequestRule {
  return ({ messages }: LlmRequest): string | undefined => {
    const index = messages.findIndex(({ role }, at) => role === later && messages[at - 1]?.role === earlier);
    return index < 0 ? undefined : `messages.${index}: unexpected role ${later} after role ${earlier}`;
  };
}

function thinkingIsGenuine(unsigned: "allowed" | "refused"): RequestRule {
  return (request: LlmRequest): string | undefined => {
    const isGenuine = (block: Block): boolean =>
      !isThinking(block) ||
      (block.thinkingSignature
        ? block.thinkingSignature.startsWith(thinkingSeal(request.model, block))
        : unsigned === "allowed");
    return everyMessage(
      (message) => blocksOf(message).every(isGenuine),
      "Invalid signature in thinking block",
    )(request);
  };
}

const isPlainId = (id: string): boolean => id.length > 0 && id.length <= 64 && !/[^a-zA-Z0-9_-]/.test(id);
const plainIds = callIds(isPlainId, "1 to 64 of a-z, A-Z, 0-9, _ and -");
const alternation = [
  neverAfter("user", "user"),
  neverAfter("assistant", "assistant"),
  neverAfter("toolResult", "user"),
];
const saysSomething = everyMessage(
  (message) => !blocksOf(message).every(isThinking),
  "an answer needs text or tool calls",
);
const thinkingIsFollowed = everyMessage(
  (message) => blocksOf(message).at(-1)?.type !== "thinking",
  "reasoning was provided without its required following item",
);

const itemsHaveTheirReasoning = everyMessage((message) => {
  const blocks = blocksOf(message);
  const hasItemId = (block: Block): boolean =>
    (isText(block) && block.textSignature === ITEM_AFTER_REASONING) || (isToolCall(block) && block.id.includes("|"));
  return blocks.some(isThinking) || !blocks.some(hasItemId);
}, "an item was provided without its required reasoning item");

function isResponsesId(id: string): boolean {
  const [callId = "", itemId = "fc", ...rest] = id.split("|");
  return isPlainId(callId) && isPlainId(itemId) && itemId.startsWith("fc") && rest.length === 0;
}

function currentCallsAreSigned({ model, messages }: LlmRequest): string | undefined {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
  const unsigned = turn
    .flatMap((message) => toolCallsOf(message).slice(0, 1))
    .find(
      ({ name, thoughtSignature = "" }) =>
        ![callSeal(model, name), "skip_thought_signature_validator"].includes(thoughtSignature),
    );
  return unsigned && `Function call ${unsigned.name} is missing a valid thought_signature`;
}

function toolsAreDefined({ tools, messages }: LlmRequest): string | undefined {
  return tools?.length || messages.every(({ role }) => role !== "toolResult")
    ? undefined
    : "The toolConfig field must be defined when using toolUse and toolResult content blocks";
}

function claudeThinkingIsSigned(request: LlmRequest): string | undefined {
  return thinkingIsGenuine(request.model.includes("claude") ? "refused" : "allowed")(request);
}

export const API_MODES: Record<StrictApi, ApiMode> = {
  anthropic: {
    rules: [plainIds, thinkingIsGenuine("refused"), thinkingIsFollowed],
    maxRequestBytes: 32e6,
    maxImages: 100,
  },
  "openai-chat": {
    rules: [callIds((id) => id.length <= 40, "within 40 characters"), saysSomething],
    maxRequestBytes: 512e6,
    maxImages: 1500,
  },
  "openai-responses": {
    rules: [
      callIds(isResponsesId, "a call_id within 64 characters, with an optional fc item id"),
      thinkingIsGenuine("refused"),
      thinkingIsFollowed,
      itemsHaveTheirReasoning,
    ],
    maxRequestBytes: 512e6,
    maxImages: 1500,
  },
  gemini: {
    rules: [plainIds, ...alternation, thinkingIsGenuine("allowed"), currentCallsAreSigned],
    maxRequestBytes: 20 * 2 ** 20,
    maxImages: 3600,
  },
  bedrock: {
    rules: [plainIds, ...alternation, toolsAreDefined, claudeThinkingIsSigned],
    maxRequestBytes: 20e6,
    maxImages: 20,
  },
  mistral: {
    rules: [
      callIds((id) => id.length === 9 && !/[\W_]/.test(id), "9 letters and digits"),
      neverAfter("toolResult", "user"),
      saysSomething,
    ],
    maxImages: 8,
  },
  alternating: { rules: [...alternation, saysSomething] },
};
