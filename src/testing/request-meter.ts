import { LRUCache } from "lru-cache";
import type { TokenCounter } from "../budget/counter.js";
import { byteLength } from "../shared/platform/bytes.js";
import type { LlmRequest } from "../transcript/llm.js";
import { type Block, blocksOf, isImage, isText, isThinking, isToolCall } from "../transcript/message.js";

// This shares no code with the library's estimate, which it is there to check.

const MESSAGE_TOKENS = 4;
const IMAGE_TOKENS = 1000;
const CACHED_CHARACTERS = 16_000_000;

export interface RequestMeter {
  prompt(request: LlmRequest): number;
  answer(content: Block[]): number;
}

export function requestMeter(countTokens: TokenCounter, ratio: number): RequestMeter {
  const cache = new LRUCache<string, number>({
    maxSize: CACHED_CHARACTERS,
    sizeCalculation: (_tokens: number, text: string): number => text.length + 64,
    memoMethod: (text: string): number => countTokens(text),
  });

  function blockTokens(block: Block): number {
    if (isText(block)) return cache.memo(block.text);
    if (isThinking(block)) return cache.memo(block.thinking ?? "");
    if (isToolCall(block)) return cache.memo(block.name) + cache.memo(JSON.stringify(block.arguments ?? {}));
    return isImage(block) ? 0 : cache.memo(JSON.stringify(block));
  }

  const contentTokens = (content: Block[]): number => content.reduce((sum, block) => sum + blockTokens(block), 0);

  return {
    prompt(request: LlmRequest): number {
      let tokens = request.system ? MESSAGE_TOKENS + cache.memo(request.system) : 0;
      for (const tool of request.tools ?? []) tokens += cache.memo(JSON.stringify(tool));
      for (const message of request.messages) tokens += MESSAGE_TOKENS + contentTokens(blocksOf(message));
      return Math.ceil(tokens * ratio) + imageCount(request) * IMAGE_TOKENS;
    },
    answer: (content: Block[]): number => Math.ceil(contentTokens(content) * ratio),
  };
}

export function imageCount({ messages }: LlmRequest): number {
  return messages.reduce((sum, message) => sum + blocksOf(message).filter(isImage).length, 0);
}

/** The size of a JSON body with what a provider is sent, without bookkeeping such as `usage` and `details`. */
export function requestBytes({ model, system, tools, messages }: LlmRequest): number {
  const sent = messages.map(({ role, content }) => ({ role, content }));
  return byteLength(JSON.stringify({ model, system, tools, messages: sent }));
}
