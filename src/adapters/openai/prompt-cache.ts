import { isObject, type JsonObject } from "../../shared/json.js";
import { sha256Hex } from "../../shared/platform/crypto.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { cacheTtlOf } from "../shared/cache-marks.js";
import type { Endpoint } from "./endpoint.js";

const MINUTE = 60_000;
const LIVES: ReadonlyMap<unknown, number> = new Map(
  Object.entries({ "5m": 5, "30m": 30, "1h": 60, "12h": 720, "24h": 1440 }).map(([ttl, n]) => [ttl, n * MINUTE]),
);

/** Sends a conversation's calls to the same cache. A session's key can hold a phone number, so only its hash leaves. */
export function cacheKeyOf({ key }: LlmRequest): JsonObject {
  return key ? { prompt_cache_key: sha256Hex(key).slice(0, 32) } : {};
}

/** What turns on Claude's cache. The host's own mark sets the life of all, since a longer one may not follow a shorter. */
export function cacheMarkOf(request: LlmRequest, { isClaude }: Endpoint, params: JsonObject): JsonObject | undefined {
  const ttl = isClaude ? cacheTtlOf(request) : undefined;
  if (!ttl) return undefined;
  return isObject(params.cache_control) ? params.cache_control : { type: "ephemeral", ...(ttl === "1h" && { ttl }) };
}

/** The life of the cache, if the host's fields have chosen it. */
export function cacheLifeIn(params: JsonObject): { cacheLife?: number } {
  const { cache_control: mark, prompt_cache_options: options, prompt_cache_retention: retention } = params;
  const cacheLife = LIVES.get(isObject(mark) ? (mark.ttl ?? "5m") : (isObject(options) && options.ttl) || retention);
  return cacheLife ? { cacheLife } : {};
}
