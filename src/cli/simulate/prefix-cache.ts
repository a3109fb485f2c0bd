import { isDeepStrictEqual } from "node:util";
import { mediaTokensOf, type Sizer } from "../../budget/sizer.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { blocksOf } from "../../transcript/message.js";

interface Prefix {
  /** Its last part. Requests share their strings, so comparing parts is far quicker than making keys of them. */
  part: unknown;
  /** Of that part. */
  tokens: number;
  usedAt: number;
  /** When a request last ended here, or its system prompt did. */
  markedAt: number;
  longer: Prefix[];
}

/**
 * A provider's prompt cache. A request reads the longest run of whole messages that began another within `life`
 * milliseconds, which renews them, and writes the rest. With `breakpoints`, it reads only up to where such a request
 * or its system prompt ended.
 */
export class PrefixCache {
  private readonly root: Pick<Prefix, "longer"> = { longer: [] };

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
      known.longer = known.longer.filter(({ usedAt }) => now - usedAt < this.life);
      const hit = known.longer.find((other) => isDeepStrictEqual(other.part, part));
      const prefix = hit ?? { part, tokens: count(), usedAt: now, markedAt: -Infinity, longer: [] };
      if (!hit) known.longer.push(prefix);
      prefix.usedAt = now;
      total += prefix.tokens;
      if (hit && (!this.breakpoints || now - hit.markedAt < this.life)) cacheRead = total;
      if (isMarked) prefix.markedAt = now;
      known = prefix;
    };
    const frame = this.sizer.frame({ system, tools });
    take([model, frame.hash], () => frame.counts().system + frame.counts().tools, true);
    for (const message of messages)
      take(
        [message.role, blocksOf(message)],
        () => this.sizer.message(message) + mediaTokensOf(message),
        message === messages.at(-1),
      );
    return { cacheRead, cacheWrite: total - cacheRead };
  }
}
