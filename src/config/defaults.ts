import type { Config } from "./config.js";

const DAY = 86_400_000;

/** The configuration of a host that sets nothing, as a new object. Such a host need not wait for the schema. */
export function defaultConfig(): Config {
  return {
    session: {
      mainKey: "main",
      dmScope: "per-channel-peer",
      identityLinks: Object.create(null),
      resetTriggers: ["/new", "/reset"],
      resetByType: {},
      resetByChannel: Object.create(null),
      sendPolicy: { default: "allow", rules: [] },
      writeLock: { acquireTimeoutMs: 60_000, staleMs: 1_800_000, maxHoldMs: 300_000 },
      maintenance: { mode: "enforce", pruneAfter: 30 * DAY, maxEntries: 500, resetArchiveRetention: false },
    },
    cron: { sessionRetention: DAY, runLog: { keepLines: 2000, maxBytes: 2_000_000 } },
    compaction: {
      enabled: true,
      mode: "safeguard",
      midTurnPrecheck: { enabled: true },
      maxActiveTranscriptBytes: 0,
      truncateAfterCompaction: false,
      timeoutSeconds: 180,
      identifierPolicy: "strict",
      qualityGuard: { enabled: true, maxRetries: 1 },
      recentTurnsPreserve: 3,
      postCompactionSections: [],
      background: true,
      notifyUser: false,
      memoryFlush: { enabled: true, workspaceAccess: "rw" },
    },
    contextPruning: {
      keepLastAssistants: 3,
      softTrimRatio: 0.3,
      hardClearRatio: 0.5,
      minPrunableToolChars: 50_000,
      softTrim: { maxChars: 4000, headChars: 1500, tailChars: 1500 },
      hardClear: { enabled: true, placeholder: "[Old tool result content cleared]" },
      tools: { allow: [], deny: [] },
    },
    recall: { auto: true, maxTokens: 1500, acrossResets: ["daily"], scope: "conversation" },
    models: Object.create(null),
    heartbeat: {},
  };
}
