import type { LlmRequest } from "../../transcript/llm.js";

export type CacheTtl = "5m" | "1h";

const HOUR = 3_600_000;

/** The life to ask of Claude's cache, or `undefined` for a prompt of its own, which no other request shares. */
export function cacheTtlOf({ purpose, tools, messages, cacheLife = HOUR }: LlmRequest): CacheTtl | undefined {
  if (purpose !== "reply" && !tools?.length && messages.every(({ role }) => role === "user")) return undefined;
  return cacheLife > HOUR / 12 ? "1h" : "5m";
}

/**
 * The messages to mark, beside the end of the tools and system prompt. One writes this request. The other stands where
 * the previous request ended, since the API looks back only 20 blocks from a mark, and one round of calls can add more.
 */
export function messagesToMark<Message>(
  messages: readonly Message[],
  isAnswer: (message: Message) => boolean,
): Message[] {
  const endsInput = (message: Message, at: number): boolean => {
    const next = messages[at + 1];
    return !isAnswer(message) && (next === undefined || isAnswer(next));
  };
  return messages.filter(endsInput).slice(-2);
}
