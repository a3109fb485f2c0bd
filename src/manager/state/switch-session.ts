import { randomUUID } from "node:crypto";
import { answeredIds } from "../../context/redelivery.js";
import { parseSessionKey, runKeyOf } from "../../routing/parse-key.js";
import { ownerFields } from "../../routing/route-fields.js";
import type { Lock } from "../../storage/storage.js";
import { keptByReset } from "../../store/carry-over.js";
import { withHandledIds } from "../../store/handled-ids.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import { archiveName, copyName } from "../../transcript/log-name.js";
import type { SessionEvents } from "../events.js";
import type { Runtime } from "../runtime.js";
import type { Conversation } from "./conversation.js";

export interface NewSession {
  /** What its transcript begins with, and the log that they were copied from. */
  copied?: { entries: readonly Entry[]; from: string };
  /** The fields of the new row, given the old one. */
  keep(row: SessionEntry | undefined): Partial<SessionEntry>;
}

/**
 * Points a key at a new transcript. Call it inside a write. The transcript is durable before the row names it, and the
 * old one is left as it is, so a crash at any point leaves the key with one whole session or the other.
 */
export async function switchSession(
  runtime: Runtime,
  conversation: Conversation,
  lock: Lock,
  { copied, keep }: NewSession,
): Promise<void> {
  const { storage } = runtime;
  const now = runtime.now();
  const sessionId = randomUUID();
  const name = copied ? copyName(sessionId, now) : `${sessionId}.jsonl`;
  const header = {
    ...conversation.headerFor({ sessionId }),
    parentSession: copied && storage.locate(copied.from),
    threadkeep: { key: conversation.key, previousSessionId: conversation.row?.sessionId },
  };
  await storage.writeLog(
    name,
    [header, ...(copied?.entries ?? [])].map((record) => JSON.stringify(record)),
    { lock },
  );
  await storage.updateRow(
    conversation.key,
    (row) => ({
      sessionStartedAt: now,
      ...ownerFields(conversation.key),
      ...keep(row),
      sessionId,
      sessionFile: copied && name,
      updatedAt: now,
    }),
    { lock, durable: true },
  );
  if (!conversation.row) runtime.newRows.add(conversation.key);
  conversation.compaction.discard();
  await conversation.reload();
}

/** Begins an empty session, whose row has what `keep` picks from the old one. Call it inside a write. */
export function startAfresh(
  runtime: Runtime,
  conversation: Conversation,
  lock: Lock,
  keep: (row: SessionEntry) => Partial<SessionEntry>,
): Promise<void> {
  const view = conversation.log?.view;
  const answered = [...(view ? answeredIds(view.carried, view.items) : [])].flatMap(([id, isAnswered]) =>
    isAnswered ? id : [],
  );
  return switchSession(runtime, conversation, lock, {
    keep: (row) => (row ? { ...keep(row), ...withHandledIds(row, answered) } : {}),
  });
}

/** Starts afresh with the user's preferences, and archives the old transcript. Call it inside a write. */
export async function resetSession(
  runtime: Runtime,
  conversation: Conversation,
  lock: Lock,
  reason: SessionEvents["reset"]["reason"],
): Promise<void> {
  const { storage, events, now } = runtime;
  const { key, log, row } = conversation;
  await startAfresh(runtime, conversation, lock, keptByReset);
  // A cron job's transcript is also its latest run's, whose row goes on naming it.
  const isShared = row && parseSessionKey(key).kind === "cron" && (await storage.getRow(runKeyOf(key, row.sessionId)));
  if (log && !isShared) await storage.renameLog(log.name, archiveName(log.name, "reset", now()), { lock });
  events.emit("reset", { key, reason, previousSessionId: row?.sessionId });
}
