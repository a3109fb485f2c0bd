import type { Prices } from "../config/config.js";
import type { ModelSpec } from "./model.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const USUAL: Prices = { cacheRead: 0.1, cacheWrite: 1.25, output: 5 };

/** The version that follows a family's name, as in `gpt-5.6` or `claude-opus-4-5-20251101`. NaN for another family. */
function versionOf(id: string, family: string): number {
  const [, major, minor = 0] = new RegExp(`(?:${family})-(\\d{1,2})(?:[.-](\\d))?(?!\\d)`, "i").exec(id) ?? [];
  return Number(`${major}.${minor}`);
}

/** Claude, whoever serves it, and what is reached through its API. Such a cache lives five minutes or an hour. */
function cachesLikeClaude({ id, api, auth }: ModelSpec): boolean {
  return /claude|anthropic/i.test(id) || api === "anthropic-messages" || auth === "claude-cli";
}

/** The providers' published cache prices, for a cache that lives `life` milliseconds. At 0 there is no cache. */
export function listedPrices(model: ModelSpec, life: number): Prices {
  const { id } = model;
  if (life === 0) return { ...USUAL, cacheRead: 1, cacheWrite: 1 };
  if (cachesLikeClaude(model)) {
    const cacheRead = versionOf(id, "fable") >= 5.1 ? 0.025 : versionOf(id, "opus|sonnet") >= 5.5 ? 0.05 : 0.1;
    return { ...USUAL, cacheRead, cacheWrite: life > 5 * MINUTE ? 2 : 1.25 };
  }
  const gpt = versionOf(id, "gpt");
  if (gpt >= 5.6) return { ...USUAL, cacheRead: gpt >= 6.1 ? 0.05 : 0.1 };
  if (gpt > 0) return { ...USUAL, cacheRead: gpt >= 5 ? 0.1 : gpt === 4.1 ? 0.25 : 0.5, cacheWrite: 1 };
  if (/gemini|mistral/i.test(id))
    return { ...USUAL, cacheRead: versionOf(id, "gemini") >= 4 ? 0.05 : 0.1, cacheWrite: 1 };
  return USUAL;
}

/** How long a prompt stays cached unless the configuration says otherwise, in milliseconds. */
export function listedCacheLife(model: ModelSpec): number {
  // People pause for longer than five minutes, so the adapters buy the hour.
  if (cachesLikeClaude(model)) return HOUR;
  const gpt = versionOf(model.id, "gpt");
  if (gpt >= 5.6) return 30 * MINUTE;
  return gpt > 0 || /(?:^|\/)o\d/i.test(model.id) ? 10 * MINUTE : 5 * MINUTE;
}

/** The life that a request gets when it asks for `asked`. */
export function boughtCacheLife(model: ModelSpec, asked: number): number {
  return cachesLikeClaude(model) ? (asked >= HOUR ? HOUR : 5 * MINUTE) : asked;
}
