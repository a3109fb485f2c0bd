import type { LlmRequest } from "../../transcript/llm.js";
import type { WireMessage } from "./to-anthropic-messages.js";

export type CacheTtl = "5m" | "1h";

interface Prompt {
  tools?: object[];
  system?: object[];
  messages: WireMessage[];
}

/** A summary or note with a prompt of its own, which no other request shares: caching it would only cost more. */
export function isOneOff({ purpose, tools, messages }: LlmRequest): boolean {
  return purpose !== "reply" && !tools?.length && messages.every(({ role }) => role === "user");
}

/**
 * Uses three of the four breakpoints. The one after tools and system prompt outlasts a compaction, and the one at the
 * end writes this request. The third stands where the previous request ended, since the API looks back only 20 blocks
 * from a breakpoint, and one round of calls can add more.
 */
export function withBreakpoints({ tools, system, messages }: Prompt, ttl: CacheTtl): Prompt {
  const marked = (blocks: object[]): object[] =>
    blocks.with(-1, { ...blocks.at(-1), cache_control: { type: "ephemeral", ttl } });
  const ends = messages.filter(({ role }) => role === "user").slice(-2);
  return {
    ...(tools && { tools: system ? tools : marked(tools) }),
    ...(system && { system: marked(system) }),
    messages: messages.map((message) =>
      ends.includes(message) ? { ...message, content: marked(message.content) } : message,
    ),
  };
}
