import * as z from "../shared/schema.js";
import { defaultConfig } from "./defaults.js";
import {
  age,
  byteSize,
  count,
  DM_SCOPES,
  dictionary,
  LONGEST_TIMER_MS,
  name,
  orFalse,
  positiveCount,
} from "./values.js";

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return true;
  } catch {
    return false;
  }
}

export const writeLockSchema = z.lazy(() => {
  const usual = defaultConfig().session.writeLock;
  return z.object({
    acquireTimeoutMs: count.max(LONGEST_TIMER_MS).default(usual.acquireTimeoutMs),
    staleMs: positiveCount.default(usual.staleMs),
    maxHoldMs: positiveCount.max(LONGEST_TIMER_MS).default(usual.maxHoldMs),
  });
});

export const sessionSchema = z.lazy(() => {
  const usual = defaultConfig().session;
  const idleMinutes = z.number().positive().optional();
  const action = z.enum(["allow", "deny"]);

  const reset = z.object({
    mode: z
      .enum(["daily", "idle", "off", "none"])
      .transform((mode) => (mode === "none" ? "off" : mode))
      .optional(),
    atHour: count.max(23).optional(),
    idleMinutes,
    timeZone: name.refine(isTimeZone, 'expected an IANA time zone, such as "Europe/Paris"').optional(),
  });

  const resetByType = z
    .object({ direct: reset.optional(), dm: reset.optional(), group: reset.optional(), thread: reset.optional() })
    .transform(({ dm, ...types }) => (dm && !types.direct ? { ...types, direct: dm } : types));

  const sendRule = z.object({
    action,
    match: z
      .object({
        channel: name.toLowerCase().optional(),
        chatType: z
          .enum(["direct", "dm", "group", "channel", "room"])
          .transform((type) => (type === "dm" ? "direct" : type))
          .optional(),
        keyPrefix: name.optional(),
        rawKeyPrefix: name.optional(),
      })
      .default({}),
  });

  const diskSize = byteSize.refine((bytes) => bytes !== 0, "0 would delete every session; leave it out for no limit");

  const maintenance = z
    .object({
      mode: z.enum(["enforce", "warn"]).default(usual.maintenance.mode),
      pruneAfter: age.default(`${usual.maintenance.pruneAfter}ms`),
      maxEntries: positiveCount.default(usual.maintenance.maxEntries),
      resetArchiveRetention: orFalse(age).default(
        usual.maintenance.resetArchiveRetention && `${usual.maintenance.resetArchiveRetention}ms`,
      ),
      maxDiskBytes: diskSize.optional(),
      highWaterBytes: diskSize.optional(),
    })
    .refine(({ maxDiskBytes = Infinity, highWaterBytes = 0 }) => !(highWaterBytes > maxDiskBytes), {
      path: ["highWaterBytes"],
      message: "must not be more than maxDiskBytes",
    })
    .transform((limits) =>
      limits.maxDiskBytes === undefined
        ? limits
        : { ...limits, highWaterBytes: limits.highWaterBytes ?? Math.floor(limits.maxDiskBytes * 0.8) },
    );

  return z
    .object({
      mainKey: name.toLowerCase().default(usual.mainKey),
      dmScope: z.enum(DM_SCOPES).default(usual.dmScope),
      identityLinks: dictionary(z.array(name)),
      store: name.optional(),
      resetTriggers: z.array(name).default(usual.resetTriggers),
      reset: reset.optional(),
      resetByType: resetByType.default({}),
      resetByChannel: dictionary(reset, (channel) => channel.trim().toLowerCase()),
      idleMinutes,
      sendPolicy: z
        .object({ default: action.default(usual.sendPolicy.default), rules: z.array(sendRule).default([]) })
        .default({}),
      writeLock: writeLockSchema.default({}),
      maintenance: maintenance.default({}),
    })
    .transform(({ idleMinutes, ...session }) => {
      if (idleMinutes === undefined) return session;
      // A file from before `reset` existed knows no daily reset.
      const alone = !session.reset && Object.keys(session.resetByType).length === 0;
      const policy = alone ? { mode: "idle" as const } : session.reset;
      return { ...session, reset: { ...policy, idleMinutes: session.reset?.idleMinutes ?? idleMinutes } };
    });
});
