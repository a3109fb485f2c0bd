import type { Config, Prices, PruningConfig } from "../config/config.js";
import { type ModelSpec, splitModelId } from "./model.js";
import { boughtCacheLife, listedCacheLife, listedPrices } from "./prices.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const KEPT_BY_ECONOMY = 10;

/** How the host signs in to Anthropic, or nothing if the model is someone else's. */
function anthropicAuthOf({ id, api, auth }: ModelSpec): ModelSpec["auth"] {
  if (splitModelId(id).provider.toLowerCase() === "anthropic") return auth ?? "api-key";
  return auth === "claude-cli" || api === "anthropic-messages" || /claude/i.test(id) ? auth : undefined;
}

/** The one source of the cache's life, in milliseconds: requests ask for it, and pruning and prices go by it. */
export function cacheLifeFor({ contextPruning }: Config, model: ModelSpec): number {
  return boughtCacheLife(model, contextPruning.ttl ?? listedCacheLife(model));
}

/** The pruning settings with the defaults that depend on the model. `stated` is the life that an answer gave. */
export function pruningFor(
  config: Config,
  model: ModelSpec,
  stated?: number,
): PruningConfig & Required<Pick<PruningConfig, "mode" | "ttl">> {
  const { contextPruning } = config;
  const ttl = stated ?? cacheLifeFor(config, model);
  const { mode = anthropicAuthOf(model) ? "cache-ttl" : "off", keepLastAssistants: kept } = contextPruning;
  // Pruning waits as long as the host has said, even where the cache goes cold sooner.
  if (mode !== "economy") return { ...contextPruning, mode, ttl: Math.max(ttl, contextPruning.ttl ?? 0) };
  return { ...contextPruning, mode, ttl, keepLastAssistants: Math.max(kept, KEPT_BY_ECONOMY) };
}

/** The prices set in `models`, or else the published ones for a cache of that life. */
export function pricesFor({ models }: Config, model: ModelSpec, life: number): Prices {
  const listed = listedPrices(model, life);
  const {
    cacheRead = listed.cacheRead,
    cacheWrite = listed.cacheWrite,
    output = listed.output,
  } = models[model.id]?.prices ?? {};
  return { cacheRead, cacheWrite, output };
}

/** The milliseconds between heartbeats, for the host to schedule. */
export function heartbeatEvery({ heartbeat }: Config, model: ModelSpec): number | undefined {
  const auth = anthropicAuthOf(model);
  return heartbeat.every ?? (auth && (auth === "api-key" ? 30 * MINUTE : HOUR));
}
