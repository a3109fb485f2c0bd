import type { Prices } from "../config/config.js";

const HOUR = 3_600_000;
const USUAL: Prices = { cacheRead: 0.1, cacheWrite: 1.25, output: 5 };

/** The version that follows a family's name, as in `gpt-5.6` or `claude-opus-4-5-20251101`. NaN for another family. */
function versionOf(id: string, family: string): number {
  const [, major, minor = 0] = new RegExp(`(?:${family})-(\\d{1,2})(?:[.-](\\d))?(?!\\d)`, "i").exec(id) ?? [];
  return Number(`${major}.${minor}`);
}

/** The providers' published cache prices, for a cache that lives `ttl` milliseconds. */
export function listedPrices(id: string, ttl: number): Prices {
  if (/claude|anthropic/i.test(id)) {
    const cacheRead = versionOf(id, "fable") >= 5.1 ? 0.025 : versionOf(id, "opus|sonnet") >= 5.5 ? 0.05 : 0.1;
    return { ...USUAL, cacheRead, cacheWrite: ttl >= HOUR ? 2 : 1.25 };
  }
  const gpt = versionOf(id, "gpt");
  if (gpt >= 5.6) return { ...USUAL, cacheRead: gpt >= 6.1 ? 0.05 : 0.1 };
  if (gpt > 0) return { ...USUAL, cacheRead: gpt >= 5 ? 0.1 : gpt === 4.1 ? 0.25 : 0.5, cacheWrite: 1 };
  if (/gemini|mistral/i.test(id))
    return { ...USUAL, cacheRead: versionOf(id, "gemini") >= 4 ? 0.05 : 0.1, cacheWrite: 1 };
  return USUAL;
}

/** How long the provider keeps a prompt that asks for nothing longer, in milliseconds. */
export function listedCacheLife(id: string): number {
  return versionOf(id, "gpt") >= 5.6 ? HOUR / 2 : HOUR / 12;
}
