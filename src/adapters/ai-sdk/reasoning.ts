// Reasoning state that the SDK's providers would lose, or keep where the session's rules cannot reach it.
import { APICallError } from "ai";
import type { Block, ThinkingBlock } from "../../index.js";
import { isThinking } from "../../transcript/message.js";
import { optionIn, withOptions, withoutOptions } from "./provider-options.js";
import type { CallOptions, Model, ProviderOptions, Send } from "./sdk-types.js";

export const DETAILS = "reasoning_details";

/** They refuse a history in which a call has no `reasoning_content`, whoever made it. */
const WANTS_REASONING = /deepseek|kimi|moonshot|mimo/i;
const learned = new WeakMap<Model, boolean>();

/**
 * OpenRouter's provider spreads `reasoning_details` over an answer's parts, and has the whole list only beside them.
 * It becomes the signature of one thinking block, so that it is kept or dropped as any other.
 */
export function withReasoningDetails(blocks: Block[], providerOptions: ProviderOptions | undefined): Block[] {
  const details = optionIn({ providerOptions }, DETAILS);
  if (!Array.isArray(details) || details.length === 0) return blocks;
  const thinking = blocks.filter(isThinking).map((block: ThinkingBlock) => block.thinking);
  const signed = { thinkingSignature: JSON.stringify(details), signatureAt: ["openrouter", DETAILS] };
  const said = blocks.filter((block) => !isThinking(block)).map((block) => withoutOptions(block, [DETAILS]));
  return [{ type: "thinking", thinking: thinking.join(""), ...signed }, ...said];
}

/** Some hosts of the same models refuse the field, so the name is a first guess, which a refusal corrects. */
export async function sendWithReasoningContent<Result>(
  call: CallOptions,
  model: Model,
  send: Send<Result>,
): Promise<Result> {
  const name = `${model.provider} ${model.modelId}`;
  const wants = learned.get(model) ?? WANTS_REASONING.test(name);
  try {
    return await send(wants ? withReasoningContent(call, name) : call);
  } catch (error) {
    if (!APICallError.isInstance(error) || !error.responseBody?.includes("reasoning_content")) throw error;
    const filled = withReasoningContent(call, name);
    if (filled.prompt.every((message, at) => message === call.prompt[at])) throw error;
    const result = await send(wants ? call : filled);
    learned.set(model, !wants);
    return result;
  }
}

/** The provider leaves an empty one out. DeepSeek wants it on every answer; Kimi on calls, where empty counts as none. */
function withReasoningContent(call: CallOptions, name: string): CallOptions {
  const isDeepSeek = /deepseek/i.test(name);
  const prompt = call.prompt.map((message) =>
    message.role === "assistant" &&
    (isDeepSeek || message.content.some(({ type }) => type === "tool-call")) &&
    !message.content.some((part) => part.type === "reasoning" && part.text !== "")
      ? withOptions(message, "openaiCompatible", { reasoning_content: isDeepSeek ? "" : " " })
      : message,
  );
  return { ...call, prompt };
}
