import { type ModelSpec, splitModelId } from "../budget/model.js";
import type { Config, PruningConfig } from "./config.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** How the host signs in to Anthropic, or nothing if the model is someone else's. */
function anthropicAuthOf({ id, api, auth }: ModelSpec): ModelSpec["auth"] {
  if (splitModelId(id).provider.toLowerCase() === "anthropic") return auth ?? "api-key";
  return auth === "claude-cli" || api === "anthropic-messages" || /claude/i.test(id) ? auth : undefined;
}

/** The pruning settings with the defaults that depend on the model. */
export function pruningFor({ contextPruning }: Config, model: ModelSpec): Required<PruningConfig> {
  const isAnthropic = anthropicAuthOf(model) !== undefined;
  const { mode = isAnthropic ? "cache-ttl" : "off", ttl = isAnthropic ? HOUR : 5 * MINUTE } = contextPruning;
  return { ...contextPruning, mode, ttl };
}

/** The milliseconds between heartbeats, for the host to schedule. */
export function heartbeatEvery({ heartbeat }: Config, model: ModelSpec): number | undefined {
  const auth = anthropicAuthOf(model);
  return heartbeat.every ?? (auth && (auth === "api-key" ? 30 * MINUTE : HOUR));
}
