import { ThreadkeepError } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";
import * as z from "../../shared/schema.js";

// For reading what a vendor's server sends.

// Looser than the vendors' own types, since compatible servers leave fields out or set them to null.
export const text = z.string().nullish();
export const count = z.number().nullish();
export const cacheDetails = z.object({ cached_tokens: count, cache_write_tokens: count }).nullish();
export const reasoningDetails = z.object({ reasoning_tokens: count }).nullish();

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
