import type { CronConfig } from "../config/config.js";
import { hashOf } from "../shared/hash.js";
import { parseJson } from "../shared/json.js";
import { byteLength } from "../shared/platform/bytes.js";
import * as z from "../shared/schema.js";

/** One past run of a cron job. */
export interface CronRun {
  /** Epoch milliseconds. */
  startedAt: number;
  endedAt: number;
  sessionId: string;
  outcome: "reply" | "silent" | "empty" | "command" | "failed" | "aborted";
}

const runSchema: z.ZodType<CronRun> = z.lazy(() =>
  z.object({
    startedAt: z.number(),
    endedAt: z.number(),
    sessionId: z.string(),
    outcome: z.enum(["reply", "silent", "empty", "command", "failed", "aborted"]),
  }),
);

export function runLogName(jobId: string): string {
  return `cron-${hashOf(jobId)}.runs.jsonl`;
}

export function parseRun(line: string): CronRun | undefined {
  return runSchema.safeParse(parseJson(line)).data;
}

/** The newest lines that are within both limits, and always the last. */
export function linesToKeep(lines: readonly string[], { keepLines, maxBytes }: CronConfig["runLog"]): string[] {
  let bytes = 0;
  const tooOld = lines.findLastIndex((line, index) => {
    bytes += byteLength(line) + 1;
    return index < lines.length - 1 && (bytes > maxBytes || lines.length - index > keepLines);
  });
  return lines.slice(tooOld + 1);
}
