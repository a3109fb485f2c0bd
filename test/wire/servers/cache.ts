import { createHash } from "node:crypto";
import { cheapCount } from "../../support/harness.js";
import type { Part, Tokens } from "./api.js";

const LIVES = { "5m": 300_000, "1h": 3_600_000 };
const WRITE_PRICES = { "5m": 1.25, "1h": 2 };
const MINIMUM = 1024;
const LOOKBACK = 20;

function tokensIn({ text, media }: Part): number {
  if (!media) return cheapCount(text) + 3;
  if (media.mimeType !== "application/pdf") return 1100;
  return 2200 * (atob(media.data ?? "").match(/\/Type \/Page\b/g)?.length ?? 1);
}

export const sizeOf = (parts: Part[]): number => parts.reduce((sum, part) => sum + tokensIn(part), 0);

/** For each part, a digest of the prompt up to and including it. */
export function digestsOf(model: string, parts: Part[]): string[] {
  const hash = createHash("md5").update(model);
  return parts.map(({ role, kind, text, id, media }) =>
    hash
      .update(JSON.stringify([role, kind, text, id, media]))
      .copy()
      .digest("hex"),
  );
}

/** Claude's cache writes and reads only at marks. The others keep every prefix, free, for five minutes. */
export function promptCache(now: () => number) {
  const entries = new Map<string, { usedAt: number; life: number }>();

  /** `price` is that of the prompt, in uncached tokens. */
  return (model: string, parts: Part[]): Omit<Tokens, "output"> & { price: number } => {
    const isClaude = model.includes("claude");
    const digests = digestsOf(model, parts);
    let total = 0;
    const sizes = parts.map((part) => (total += tokensIn(part)));
    const marks = parts.flatMap(({ mark }, at) =>
      (mark || !isClaude) && sizes[at] >= MINIMUM ? [{ at, life: mark ?? "5m" }] : [],
    );
    const hit = digests.findLastIndex((digest, at) => {
      const entry = entries.get(digest);
      return (
        entry && now() - entry.usedAt < entry.life && marks.some((mark) => mark.at >= at && mark.at - at < LOOKBACK)
      );
    });
    const cacheRead = sizes[hit] ?? 0;
    const read = entries.get(digests[hit]);
    if (read) read.usedAt = now();
    let [covered, price] = [cacheRead, cacheRead / 10];
    for (const { at, life } of marks) {
      if (at !== hit) entries.set(digests[at], { usedAt: now(), life: LIVES[life] });
      if (!isClaude || at <= hit) continue;
      price += (sizes[at] - covered) * WRITE_PRICES[life];
      covered = sizes[at];
    }
    return { input: total - covered, cacheRead, cacheWrite: covered - cacheRead, price: price + total - covered };
  };
}
