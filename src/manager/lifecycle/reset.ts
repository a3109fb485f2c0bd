import { handledIdsIn, progressOf } from "../../context/progress.js";
import { buildView } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { type NewSession, switchSession } from "../../conversation/switch-session.js";
import type { Lock } from "../../storage/storage.js";
import { handledIdsOf, withHandledIds } from "../../store/handled-ids.js";
import { parseSessionKey, runKeyOf } from "../../store/parse-key.js";
import { pendingPastReset } from "../../store/pending.js";
import { afterReset } from "../../store/reset-times.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { liveBranch } from "../../transcript/branch-walk.js";
import type { Entry } from "../../transcript/entry.js";
import { archiveName } from "../../transcript/log-name.js";
import type { SessionEvents } from "../core/events.js";
import type { Runtime } from "../core/runtime.js";

/** What a new session takes from the old one. */
export interface Kept {
  entries: readonly Entry[];
  fields(row: SessionEntry): Partial<SessionEntry>;
}

/** Begins a session that has nothing of the old one but what is kept. Call it inside a write. */
export function startAfresh(
  conversation: Conversation,
  lock: Lock,
  { entries, fields }: Kept,
  reset?: NewSession["reset"],
): Promise<void> {
  const progress = conversation.log && progressOf(conversation.log.view);
  // A message that was received has been acknowledged, so it must not start the new session if it comes again.
  const received = progress?.waiting.flatMap(
    ({ entry, stored }) => (entry.threadkeep?.received && stored.role === "user" && stored.idempotencyKey) || [],
  );
  const staying = progressOf(buildView(liveBranch(entries))).ids;
  const known = [...handledIdsOf(conversation.row), ...(progress ? handledIdsIn(progress) : []), ...(received ?? [])];
  return switchSession(conversation, lock, {
    reset,
    copied: { entries },
    handled: known.filter((id) => !staying.has(id)),
    keep: (row) => (row ? { ...fields(row), ...pendingPastReset(row), ...withHandledIds(row, []) } : {}),
  });
}

/** Starts afresh with the user's preferences, and archives the old transcript. Call it inside a write. */
export async function resetSession(
  runtime: Runtime,
  conversation: Conversation,
  lock: Lock,
  reason: SessionEvents["reset"]["reason"],
  kept: Kept,
): Promise<void> {
  const { storage, events, now } = runtime;
  const { key, log, row } = conversation;
  const archive = log?.info && archiveName(log.name, "reset", now());
  const fields: Kept["fields"] = (old) => ({ ...kept.fields(old), ...afterReset(old, reason, now()) });
  await startAfresh(conversation, lock, { ...kept, fields }, { previousLog: archive, resetReason: reason });
  // A cron job's transcript is also its latest run's, whose row goes on naming it.
  const isShared = row && parseSessionKey(key).kind === "cron" && (await storage.getRow(runKeyOf(key, row.sessionId)));
  if (log && archive && !isShared) await storage.renameLog(log.name, archive, { lock });
  events.emit("reset", { key, reason, previousSessionId: row?.sessionId });
}
