import { ThreadkeepError } from "../shared/error.js";
import { isObject } from "../shared/json.js";
import { environment } from "../shared/platform/host.js";
import { WORDED } from "../shared/validate.js";
import type { Config, WriteLockConfig } from "./config.js";
import { defaultConfig } from "./defaults.js";
import { includesSections, sectionsOf } from "./openclaw-file.js";
import { configSchema } from "./schema.js";
import { unknownKeys } from "./schema-keys.js";
import { writeLockSchema } from "./session-schema.js";

/** A checked configuration with its defaults filled in, and the keys that were ignored. */
export interface ResolvedConfig {
  config: Config;
  /** The paths of the keys that have no effect in Threadkeep. */
  unusedKeys: string[];
}

const LOCK_VARIABLES = [
  ["acquireTimeoutMs", "OPENCLAW_SESSION_WRITE_LOCK_ACQUIRE_TIMEOUT_MS"],
  ["staleMs", "OPENCLAW_SESSION_WRITE_LOCK_STALE_MS"],
  ["maxHoldMs", "OPENCLAW_SESSION_WRITE_LOCK_MAX_HOLD_MS"],
] as const;

function invalid(faults: string[], cause?: unknown): ThreadkeepError {
  return new ThreadkeepError("INVALID_CONFIG", `Invalid configuration. ${faults.slice(0, 10).join("; ")}`, { cause });
}

function lockOverrides(env: Record<string, string | undefined>): Partial<WriteLockConfig> {
  const overrides: Partial<WriteLockConfig> = {};
  for (const [key, variable] of LOCK_VARIABLES) {
    const text = env[variable]?.trim();
    if (!text) continue;
    const { data, error } = writeLockSchema.schema.shape[key].safeParse(Number(text), WORDED);
    if (error) throw invalid([`${variable} must be whole milliseconds: ${error.issues[0]?.message}`], error);
    overrides[key] = data;
  }
  return overrides;
}

/**
 * Checks a configuration, ours or a whole `openclaw.json`, and fills in the defaults.
 * A wrong value or a misspelt key throws `INVALID_CONFIG`, naming its path.
 */
export function resolveConfig(
  input: unknown = {},
  env: Record<string, string | undefined> = environment(),
): ResolvedConfig {
  const { sections, nested } = sectionsOf(input);
  const pathOf = (path: PropertyKey[]): string =>
    (nested.includes(String(path[0])) ? "agents.defaults." : "") + (path.join(".") || "config");

  const isEmpty = isObject(sections) && Object.keys(sections).length === 0;
  const unknown = isEmpty ? [] : unknownKeys(configSchema, sections);
  if (includesSections(input) || unknown.some(({ path }) => path.at(-1) === "$include"))
    throw invalid(["$include is followed only in a file. Read it with loadConfig(path)."]);
  const slips = unknown.flatMap(({ path, meant }) => (meant ? `${pathOf(path)}: did you mean "${meant}"?` : []));
  const { data: config, error } = isEmpty
    ? { data: defaultConfig(), error: undefined }
    : configSchema.safeParse(sections, WORDED);
  if (error)
    throw invalid([...slips, ...error.issues.map(({ path, message }) => `${pathOf(path)}: ${message}`)], error);
  if (slips.length > 0) throw invalid(slips);

  Object.assign(config.session.writeLock, lockOverrides(env));
  return { config, unusedKeys: unknown.map(({ path }) => pathOf(path)) };
}
