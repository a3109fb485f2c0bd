import { mediaTokensOf, type Sizer } from "../../budget/sizer.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { blocksOf } from "../../transcript/message.js";

interface Prefix {
  /** Of its last part. */
  tokens: number;
  usedAt: number;
  /** When a request last ended here, or its system prompt did. */
  markedAt: number;
  longer: Map<string, Prefix>;
}

/**
 * A provider's prompt cache. A request reads the longest run of whole messages that began another within `life`
 * milliseconds, which renews them, and writes the rest. With `breakpoints`, it reads only up to where such a request
 * or its system prompt ended.
 */
export class PrefixCache {
  private readonly root = new Map<string, Prefix>();

  constructor(
    private readonly sizer: Sizer,
    private readonly life: number,
    private readonly breakpoints: boolean = false,
  ) {}

  send(
    { model, system, tools, messages }: Pick<LlmRequest, "model" | "system" | "tools" | "messages">,
    now: number,
  ): { cacheRead: number; cacheWrite: number } {
    let [cacheRead, total] = [0, 0];
    let known = this.root;
    const take = (part: unknown, count: () => number, isMarked: boolean): void => {
      for (const [key, { usedAt }] of known) if (now - usedAt >= this.life) known.delete(key);
      const key = JSON.stringify(part);
      const hit = known.get(key);
      const prefix = hit ?? { tokens: count(), usedAt: now, markedAt: -Infinity, longer: new Map() };
      if (!hit) known.set(key, prefix);
      prefix.usedAt = now;
      total += prefix.tokens;
      if (hit && (!this.breakpoints || now - hit.markedAt < this.life)) cacheRead = total;
      if (isMarked) prefix.markedAt = now;
      known = prefix.longer;
    };
    const frame = this.sizer.frame({ system, tools });
    take([model, frame.hash], () => frame.system + frame.tools, true);
    for (const message of messages)
      take(
        [message.role, blocksOf(message)],
        () => this.sizer.message(message) + mediaTokensOf(message),
        message === messages.at(-1),
      );
    return { cacheRead, cacheWrite: total - cacheRead };
  }
}
