import { splitModelId } from "../budget/model.js";
import { hashOf } from "../shared/hash.js";
import type { LlmRequest } from "../transcript/llm.js";
import {
  type AssistantMessage,
  type Block,
  blocksOf,
  isText,
  isThinking,
  isToolCall,
  type ThinkingBlock,
  wasInterrupted,
} from "../transcript/message.js";
import type { RequestRule } from "./request-rules.js";

// A signature holds all that is needed to check it, so any strict provider can check another's.

/** Marks the id of text that came after reasoning. */
export const ITEM_AFTER_REASONING = "msg_after_reasoning";

export const thinkingSeal = (model: string, { thinking }: ThinkingBlock): string => hashOf(`${model}\0${thinking}`, 12);
export const callSeal = (model: string, name: string): string => hashOf(`${model}\0call\0${name}`, 12);

/** For each message and for the end, a digest of all that comes before it but thinking. */
function prefixDigests({ system, tools, messages }: LlmRequest): string[] {
  const digests = [hashOf(JSON.stringify([system, tools]), 12)];
  for (const message of messages) {
    const said = blocksOf(message).filter((block) => !isThinking(block));
    digests.push(hashOf(digests.at(-1) + JSON.stringify([message.role, said]), 12));
  }
  return digests;
}

const linkTo = (block: ThinkingBlock | undefined): string => hashOf(block?.thinkingSignature ?? "", 12);

/** The answer as this model's own. Thinking that was cut off before its signature stays without one. */
export function signed(
  answer: AssistantMessage,
  request: LlmRequest,
  { api, think, bindThinking }: { api?: string; think: boolean; bindThinking: boolean },
): AssistantMessage {
  const thought: Block[] =
    think && !answer.content.some(isThinking) ? [{ type: "thinking", thinking: "Let me see." }] : [];
  const prefix = bindThinking ? prefixDigests(request).at(-1) : "";
  const firstCall = answer.content.find(isToolCall);
  let previous = request.messages.flatMap(blocksOf).findLast(isThinking);
  const content = [...thought, ...answer.content].map((block, index, blocks): Block => {
    if (isThinking(block) && (block.thinkingSignature || !wasInterrupted(answer))) {
      previous = {
        ...block,
        thinkingSignature: [thinkingSeal(request.model, block), prefix, linkTo(previous)].join("."),
      };
      return previous;
    }
    if (api === "gemini" && firstCall === block)
      return { ...block, thoughtSignature: callSeal(request.model, firstCall.name) };
    if (api === "openai-responses" && isText(block) && blocks[index - 1]?.type === "thinking")
      return { ...block, textSignature: ITEM_AFTER_REASONING };
    return block;
  });
  const { provider, name } = splitModelId(request.model);
  return { ...answer, content, api, provider, model: name };
}

/** The oldest or the newest thinking may be left out, but none from the middle, and nothing else may change. */
export const signaturesMatchPrefix: RequestRule = (request: LlmRequest): string | undefined => {
  const digests = prefixDigests(request);
  let previous: ThinkingBlock | undefined;
  for (const [index, message] of request.messages.entries()) {
    for (const block of blocksOf(message).filter(isThinking)) {
      const [, prefix, link] = (block.thinkingSignature ?? "").split(".");
      if (prefix !== digests[index] || (previous && link !== linkTo(previous)))
        return `messages.${index}: Invalid signature in thinking block: it is bound to a different conversation`;
      previous = block;
    }
  }
  return undefined;
};

/** `thinkingDropped` stands for the adapter's turning thinking off. */
export const loopBeginsWithThinking: RequestRule = ({ messages, thinkingDropped }: LlmRequest): string | undefined => {
  if (thinkingDropped || messages.at(-1)?.role !== "toolResult") return undefined;
  const start = messages.findLastIndex(({ role }) => role === "user") + 1;
  return blocksOf(messages[start] ?? { content: [] })[0]?.type === "thinking"
    ? undefined
    : `messages.${start}: with thinking enabled, a tool loop must start with a thinking block`;
};
