import type { Config, Prices, PruningConfig } from "../config/config.js";
import { type ModelSpec, splitModelId } from "./model.js";
import { listedCacheLife, listedPrices } from "./prices.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const KEPT_BY_ECONOMY = 10;

/** How the host signs in to Anthropic, or nothing if the model is someone else's. */
function anthropicAuthOf({ id, api, auth }: ModelSpec): ModelSpec["auth"] {
  if (splitModelId(id).provider.toLowerCase() === "anthropic") return auth ?? "api-key";
  return auth === "claude-cli" || api === "anthropic-messages" || /claude/i.test(id) ? auth : undefined;
}

/** The pruning settings with the defaults that depend on the model. */
export function pruningFor({ contextPruning }: Config, model: ModelSpec): Required<PruningConfig> {
  if (contextPruning.mode === "economy") {
    const { ttl = listedCacheLife(model.id), keepLastAssistants: kept } = contextPruning;
    return { ...contextPruning, mode: "economy", ttl, keepLastAssistants: Math.max(kept, KEPT_BY_ECONOMY) };
  }
  const isAnthropic = anthropicAuthOf(model) !== undefined;
  const { mode = isAnthropic ? "cache-ttl" : "off", ttl = isAnthropic ? HOUR : 5 * MINUTE } = contextPruning;
  return { ...contextPruning, mode, ttl };
}

/** The prices set in `models`, or else the published ones. */
export function pricesFor({ models, contextPruning }: Config, { id }: ModelSpec): Prices {
  const listed = listedPrices(id, contextPruning.ttl ?? listedCacheLife(id));
  const {
    cacheRead = listed.cacheRead,
    cacheWrite = listed.cacheWrite,
    output = listed.output,
  } = models[id]?.prices ?? {};
  return { cacheRead, cacheWrite, output };
}

/** The milliseconds between heartbeats, for the host to schedule. */
export function heartbeatEvery({ heartbeat }: Config, model: ModelSpec): number | undefined {
  const auth = anthropicAuthOf(model);
  return heartbeat.every ?? (auth && (auth === "api-key" ? 30 * MINUTE : HOUR));
}
