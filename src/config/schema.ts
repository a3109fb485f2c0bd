import * as z from "../shared/schema.js";
import type { Config, ConfigInput } from "./config.js";
import { sessionSchema } from "./session-schema.js";
import {
  byteSize,
  count,
  dictionary,
  duration,
  LONGEST_TIMER_MS,
  name,
  orFalse,
  positiveCount,
  ratio,
} from "./values.js";

const enabled = z.boolean().default(true);
const text = z.string().optional();
const names = z.array(name).default([]);

const cron = z.object({
  sessionRetention: orFalse(duration).default("24h"),
  runLog: z.object({ keepLines: positiveCount.default(2000), maxBytes: byteSize.default(2_000_000) }).default({}),
});

const memoryFlush = z.object({
  enabled,
  softThresholdTokens: count.optional(),
  model: name.optional(),
  prompt: text,
  systemPrompt: text,
  workspaceAccess: z.enum(["rw", "ro", "none"]).default("rw"),
});

const compaction = z
  .object({
    enabled,
    mode: z.enum(["default", "safeguard"]).default("safeguard"),
    reserveTokens: count.optional(),
    reserveTokensFloor: count.optional(),
    keepRecentTokens: count.optional(),
    thresholdRatio: ratio.positive().optional(),
    midTurnPrecheck: z.object({ enabled }).default({}),
    maxActiveTranscriptBytes: byteSize.default(0),
    truncateAfterCompaction: z.boolean().default(false),
    model: name.optional(),
    provider: name.optional(),
    timeoutSeconds: z
      .number()
      .positive()
      .max(Math.floor(LONGEST_TIMER_MS / 1000))
      .default(180),
    identifierPolicy: z.enum(["strict", "off", "custom"]).default("strict"),
    identifierInstructions: text,
    customInstructions: text,
    qualityGuard: z.object({ enabled, maxRetries: count.default(1) }).default({}),
    recentTurnsPreserve: count.default(3),
    postCompactionSections: names,
    background: z.boolean().default(true),
    notifyUser: z.boolean().default(false),
    memoryFlush: memoryFlush.default({}),
  })
  .refine((section) => section.identifierPolicy !== "custom" || section.identifierInstructions?.trim(), {
    path: ["identifierInstructions"],
    message: 'is needed when identifierPolicy is "custom"',
  })
  .transform((section) => (section.provider ? { ...section, mode: "safeguard" as const } : section));

const contextPruning = z.object({
  mode: z.enum(["off", "cache-ttl", "economy"]).optional(),
  ttl: duration.optional(),
  keepLastAssistants: count.default(3),
  softTrimRatio: ratio.default(0.3),
  hardClearRatio: ratio.default(0.5),
  minPrunableToolChars: count.default(50_000),
  softTrim: z
    .object({ maxChars: count.default(4000), headChars: count.default(1500), tailChars: count.default(1500) })
    .default({}),
  hardClear: z.object({ enabled, placeholder: name.default("[Old tool result content cleared]") }).default({}),
  tools: z.object({ allow: names, deny: names }).default({}),
});

const model = z.object({
  alias: name.optional(),
  contextWindow: positiveCount.optional(),
  maxOutputTokens: positiveCount.optional(),
  api: name.optional(),
  prices: z
    .object({
      cacheRead: z.number().min(0).max(1, "expected a share of the price of uncached input, such as 0.1").optional(),
      cacheWrite: z.number().min(1, "expected a multiple of the price of uncached input, such as 1.25").optional(),
      output: z.number().nonnegative().optional(),
    })
    .optional(),
});

export const configSchema = z.object({
  session: sessionSchema.default({}),
  cron: cron.default({}),
  compaction: compaction.default({}),
  contextPruning: contextPruning.default({}),
  models: dictionary(model),
  heartbeat: z.object({ every: duration.optional() }).default({}),
  contextTokens: positiveCount.optional(),
}) satisfies z.ZodType<Config, ConfigInput>;
