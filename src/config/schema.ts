import * as z from "../shared/schema.js";
import type { Config, ConfigInput } from "./config.js";
import { defaultConfig } from "./defaults.js";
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

export const configSchema: z.ZodType<Config, ConfigInput> = z.lazy(() => {
  const usual = defaultConfig();
  const text = z.string().optional();

  const cron = z.object({
    sessionRetention: orFalse(duration).default(`${usual.cron.sessionRetention}ms`),
    runLog: z
      .object({
        keepLines: positiveCount.default(usual.cron.runLog.keepLines),
        maxBytes: byteSize.default(usual.cron.runLog.maxBytes),
      })
      .default({}),
  });

  const memoryFlush = z.object({
    enabled: z.boolean().default(usual.compaction.memoryFlush.enabled),
    softThresholdTokens: count.optional(),
    model: name.optional(),
    prompt: text,
    systemPrompt: text,
    workspaceAccess: z.enum(["rw", "ro", "none"]).default(usual.compaction.memoryFlush.workspaceAccess),
  });

  const compaction = z
    .object({
      enabled: z.boolean().default(usual.compaction.enabled),
      mode: z.enum(["default", "safeguard"]).default(usual.compaction.mode),
      reserveTokens: count.optional(),
      reserveTokensFloor: count.optional(),
      keepRecentTokens: count.optional(),
      thresholdRatio: ratio.positive().optional(),
      midTurnPrecheck: z.object({ enabled: z.boolean().default(usual.compaction.midTurnPrecheck.enabled) }).default({}),
      maxActiveTranscriptBytes: byteSize.default(usual.compaction.maxActiveTranscriptBytes),
      truncateAfterCompaction: z.boolean().default(usual.compaction.truncateAfterCompaction),
      model: name.optional(),
      provider: name.optional(),
      timeoutSeconds: z
        .number()
        .positive()
        .max(Math.floor(LONGEST_TIMER_MS / 1000))
        .default(usual.compaction.timeoutSeconds),
      identifierPolicy: z.enum(["strict", "off", "custom"]).default(usual.compaction.identifierPolicy),
      identifierInstructions: text,
      customInstructions: text,
      qualityGuard: z
        .object({
          enabled: z.boolean().default(usual.compaction.qualityGuard.enabled),
          maxRetries: count.default(usual.compaction.qualityGuard.maxRetries),
        })
        .default({}),
      recentTurnsPreserve: count.default(usual.compaction.recentTurnsPreserve),
      postCompactionSections: z.array(name).default(usual.compaction.postCompactionSections),
      background: z.boolean().default(usual.compaction.background),
      notifyUser: z.boolean().default(usual.compaction.notifyUser),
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
    keepLastAssistants: count.default(usual.contextPruning.keepLastAssistants),
    stake: ratio.optional(),
    softTrimRatio: ratio.default(usual.contextPruning.softTrimRatio),
    hardClearRatio: ratio.default(usual.contextPruning.hardClearRatio),
    minPrunableToolChars: count.default(usual.contextPruning.minPrunableToolChars),
    softTrim: z
      .object({
        maxChars: count.default(usual.contextPruning.softTrim.maxChars),
        headChars: count.default(usual.contextPruning.softTrim.headChars),
        tailChars: count.default(usual.contextPruning.softTrim.tailChars),
      })
      .default({}),
    hardClear: z
      .object({
        enabled: z.boolean().default(usual.contextPruning.hardClear.enabled),
        placeholder: name.default(usual.contextPruning.hardClear.placeholder),
      })
      .default({}),
    tools: z
      .object({
        allow: z.array(name).default(usual.contextPruning.tools.allow),
        deny: z.array(name).default(usual.contextPruning.tools.deny),
      })
      .default({}),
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

  const recall = z.object({
    auto: z.boolean().default(usual.recall.auto),
    maxTokens: count.default(usual.recall.maxTokens),
    acrossResets: z.array(z.enum(["daily", "idle", "manual"])).default(usual.recall.acrossResets),
    scope: z.enum(["conversation", "owner"]).default(usual.recall.scope),
  });

  return z.object({
    session: sessionSchema.default({}),
    cron: cron.default({}),
    compaction: compaction.default({}),
    contextPruning: contextPruning.default({}),
    recall: recall.default({}),
    models: dictionary(model),
    heartbeat: z.object({ every: duration.optional() }).default({}),
    contextTokens: positiveCount.optional(),
  });
});
