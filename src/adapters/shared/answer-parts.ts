import * as z from "zod";
import { ThreadkeepError } from "../../shared/error.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import type { Usage } from "../../transcript/message.js";

// What the answers of OpenAI's two APIs have in common.

// Looser than OpenAI's own types, since compatible servers leave fields out or set them to null.
export const text = z.string().nullish();
export const count = z.number().nullish();
export const cacheDetails = z.object({ cached_tokens: count, cache_write_tokens: count }).nullish();
export const reasoningDetails = z.object({ reasoning_tokens: count }).nullish();

type Count = z.infer<typeof count>;
type Details = Partial<Record<"cached_tokens" | "cache_write_tokens" | "reasoning_tokens", Count>>;

/** A failure can come with status 200. It stays a provider's error, so that an overflow is recognised. */
export function throwIfFailure(body: unknown): void {
  if (!isObject(body) || !body.error) return;
  const { error } = body;
  throw Object.assign(new Error(`The server answered with an error: ${JSON.stringify(error)}`), { error });
}

export function unfinishedStream(): ThreadkeepError {
  return new ThreadkeepError(
    "INVALID_MESSAGE",
    "The server's stream ended before the answer did. Try again, or set stream: false if the server cannot stream.",
  );
}

/** What is not a JSON object is kept whole: an empty object would let a tool run on its defaults unnoticed. */
export function toArguments(raw: unknown, cutShort: boolean): JsonObject {
  if (isObject(raw)) return raw;
  const source = typeof raw === "string" ? raw : (JSON.stringify(raw ?? undefined) ?? "");
  if (source.trim() === "" && !cutShort) return {};
  try {
    const parsed: unknown = JSON.parse(source);
    return isObject(parsed) ? parsed : { unparsedArguments: source };
  } catch {
    return { unparsedArguments: source };
  }
}

/** OpenAI's count of the prompt includes the cached tokens, and our `input` does not. */
export function toUsage(promptTokens: Count, outputTokens: Count, details: Details): Usage {
  const prompt = promptTokens ?? 0;
  const output = outputTokens ?? 0;
  const cacheRead = Math.min(prompt, details.cached_tokens ?? 0);
  const cacheWrite = Math.min(prompt - cacheRead, details.cache_write_tokens ?? 0);
  const reasoning = details.reasoning_tokens;
  const input = prompt - cacheRead - cacheWrite;
  return { input, output, cacheRead, cacheWrite, ...(reasoning && { reasoning }), totalTokens: prompt + output };
}
