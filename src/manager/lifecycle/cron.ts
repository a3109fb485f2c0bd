import type { Conversation } from "../../conversation/conversation.js";
import type { Address } from "../../routing/target.js";
import type { Lock } from "../../storage/storage.js";
import { allTextsOf } from "../../storage/texts-of.js";
import { preferencesOf } from "../../store/carry-over.js";
import { type CronRun, linesToKeep, parseRun, runLogName } from "../../store/cron-runs.js";
import { runKeyOf } from "../../store/parse-key.js";
import { NOTHING_PENDING } from "../../store/pending.js";
import { withoutNotices } from "../../store/queued-notices.js";
import type { Runtime } from "../core/runtime.js";
import { startAfresh } from "./reset.js";

/** The job's id, if this address is a cron job itself, where every turn is a fresh run. */
export function cronJobOf({ parsed }: Address): string | undefined {
  return parsed.kind === "cron" && parsed.run === undefined && !parsed.heartbeat ? parsed.id : undefined;
}

/** The last run keeps its transcript, under a row of its own. Notices wait for the new one. Call it inside a write. */
export async function startRun(runtime: Runtime, conversation: Conversation, lock: Lock): Promise<void> {
  await saveRunRow(runtime, conversation, lock);
  await startAfresh(conversation, lock, {
    entries: [],
    fields: (row) => ({ ...preferencesOf(row), ...withoutNotices(row, []) }),
  });
  conversation.hasNewRow = true;
}

/** Call it inside a write. A run that was overtaken names its own session, since the job has moved on from it. */
export async function finishRun(
  runtime: Runtime,
  conversation: Conversation,
  lock: Lock,
  job: string,
  run: Omit<CronRun, "sessionId"> & { sessionId: string | undefined },
): Promise<void> {
  const { storage, config } = runtime;
  if (!conversation.row) return;
  await saveRunRow(runtime, conversation, lock);
  const name = runLogName(job);
  await storage.appendLog(name, [JSON.stringify({ ...run, sessionId: run.sessionId ?? conversation.row.sessionId })], {
    lock,
  });
  const lines = await allTextsOf(storage, name);
  const kept = linesToKeep(lines, config.cron.runLog);
  if (kept.length < lines.length) await storage.writeLog(name, kept, { lock });
}

/** Oldest first. */
export async function readRuns({ storage }: Runtime, job: string): Promise<CronRun[]> {
  return (await allTextsOf(storage, runLogName(job))).flatMap((line) => parseRun(line) ?? []);
}

async function saveRunRow({ storage }: Runtime, { key, log }: Conversation, lock: Lock): Promise<void> {
  const row = await storage.getRow(key);
  if (row && log?.info)
    await storage.updateRow(
      runKeyOf(key, row.sessionId),
      () => ({ ...row, ...NOTHING_PENDING, queuedNotices: undefined }),
      { lock },
    );
}
