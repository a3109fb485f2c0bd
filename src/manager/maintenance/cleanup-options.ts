import type { Config } from "../../config/config.js";
import * as z from "../../shared/schema.js";
import { validate } from "../../shared/validate.js";
import { deletesText, type Policy } from "../../store/maintenance/policy.js";
import { batchSizeFor } from "../../store/maintenance/row-rules.js";

/** The options of `sessions.cleanup`. */
export interface CleanupOptions {
  /** Reports what would go, and changes nothing. */
  dryRun?: boolean;
  /** Acts even if the configured mode is `warn`. */
  enforce?: boolean;
  /** A key to keep as if it were in use. */
  activeKey?: string;
  /** Also removes rows of any kind whose transcript is absent or empty. */
  fixMissing?: boolean;
  /** Also removes the rows of single peers' direct chats, if `dmScope` is `main`. */
  fixDmScope?: boolean;
  signal?: AbortSignal;
}

const flag = z.boolean().optional();
const schema: z.ZodType<CleanupOptions> = z.lazy(() =>
  z.strictObject({
    dryRun: flag,
    enforce: flag,
    activeKey: z.string().min(1).optional(),
    fixMissing: flag,
    fixDmScope: flag,
    signal: z.instanceof(AbortSignal).optional(),
  }),
);

export function checkCleanupOptions(options: CleanupOptions): CleanupOptions {
  return validate(schema, options, "INVALID_ARGUMENT", "options for cleanup");
}

export function automaticPolicy({ session: { maintenance }, cron }: Config): Policy {
  return {
    ...maintenance,
    cronRetention: cron.sessionRetention,
    trimAt: maintenance.maxEntries + batchSizeFor(maintenance.maxEntries),
    readsEveryRow: maintenance.maxDiskBytes !== undefined,
    fixMissing: false,
    retireDirect: false,
    unreferencedAfter: false,
  };
}

export function cleanupPolicy(
  config: Config,
  { enforce, fixMissing = false, fixDmScope = false }: CleanupOptions,
): Policy {
  const policy = automaticPolicy(config);
  return {
    ...policy,
    mode: enforce ? "enforce" : policy.mode,
    trimAt: policy.maxEntries + 1,
    readsEveryRow: true,
    fixMissing,
    retireDirect: fixDmScope && config.session.dmScope === "main",
    // Someone who keeps archives for a year does not expect other old text to go after a month.
    unreferencedAfter: deletesText(policy) && Math.max(policy.pruneAfter, policy.resetArchiveRetention || 0),
  };
}
