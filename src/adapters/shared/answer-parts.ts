import { isObject, type JsonObject, parseJson } from "../../shared/json.js";
import { randomHex } from "../../shared/platform/crypto.js";
import type { Usage } from "../../transcript/message.js";

type Count = number | null | undefined;
/** Under OpenAI's names. */
type UsageDetails = Partial<Record<"cached_tokens" | "cache_write_tokens" | "reasoning_tokens", Count>>;

/** For a call that came without an id. */
export const newCallId = (): string => `call_${randomHex(12)}`;

/** What is not a JSON object is kept whole: an empty object would let a tool run on its defaults unnoticed. */
export function toArguments(raw: unknown, cutShort: boolean = false): JsonObject {
  if (isObject(raw)) return raw;
  const source = typeof raw === "string" ? raw : (JSON.stringify(raw ?? undefined) ?? "");
  if (source.trim() === "" && !cutShort) return {};
  const parsed = parseJson(source);
  return isObject(parsed) ? parsed : { unparsedArguments: source };
}

/** `promptTokens` includes the cached tokens, and our `input` does not. */
export function toUsage(promptTokens: Count, outputTokens: Count, details: UsageDetails): Usage {
  const prompt = promptTokens || 0;
  const output = outputTokens || 0;
  const cacheRead = Math.min(prompt, details.cached_tokens ?? 0);
  const cacheWrite = Math.min(prompt - cacheRead, details.cache_write_tokens ?? 0);
  const reasoning = details.reasoning_tokens;
  const input = prompt - cacheRead - cacheWrite;
  return { input, output, cacheRead, cacheWrite, ...(reasoning && { reasoning }), totalTokens: prompt + output };
}
