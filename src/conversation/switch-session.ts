import { randomUUID } from "../shared/platform/crypto.js";
import type { Lock } from "../storage/storage.js";
import { idsToInherit } from "../store/handled-ids.js";
import { sessionIdsIn } from "../store/row-references.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { Entry, Header } from "../transcript/entry.js";
import { copyName, resumePointName } from "../transcript/log-name.js";
import { isAnswerEntry } from "../transcript/usage.js";
import type { Conversation } from "./conversation.js";
import { firstFields, headerOf } from "./identity.js";
import { storedUsage } from "./stored-usage.js";
import { linesOfCopy } from "./transcript-originals.js";

export interface NewSession {
  /** What its transcript begins with, and the log that holds their past. Without one, they have none. */
  copied?: { entries: readonly Entry[]; from?: string };
  /** A compaction is making it, so the history stays the same and background work goes on. */
  isSuccessor?: boolean;
  /** Why the session that it ends was reset, and where that one's transcript will be archived. */
  reset?: Pick<NonNullable<Header["threadkeep"]>, "previousLog" | "resetReason">;
  /** The message ids that the session which it ends has dealt with. */
  handled?: readonly string[];
  /** The fields of the new row, given the old one. */
  keep(row: SessionEntry | undefined): Partial<SessionEntry>;
}

/**
 * Points a key at a new transcript. Call it inside a write. The transcript is durable before the row names it, and the
 * old one is left as it is, so a crash at any point leaves the key with one whole session or the other.
 */
export async function switchSession(
  conversation: Conversation,
  lock: Lock,
  { copied, reset, isSuccessor, handled, keep }: NewSession,
): Promise<void> {
  const { storage } = conversation.env;
  const now = conversation.env.now();
  const sessionId = randomUUID();
  const from = copied?.from;
  const name = from ? copyName(sessionId, now) : `${sessionId}.jsonl`;
  // A row that is there already may be from before rows had owners, and its route then tells more than its key.
  const fieldsAfter = (row: SessionEntry | undefined): Partial<SessionEntry> => ({
    ...firstFields(conversation, row),
    ...keep(row),
  });
  const plain = headerOf(conversation, sessionId, { ...conversation.row, ...fieldsAfter(conversation.row) });
  // The sum is carried forward, since a clean-up may remove the transcript that it comes from.
  const earlier = from ? await storedUsage(conversation) : [];
  const copiedAnswers = copied?.entries.filter(isAnswerEntry).length ?? 0;
  const header = {
    ...plain,
    parentSession: from && storage.locate(from),
    threadkeep: {
      ...plain.threadkeep,
      previousSessionId: conversation.row?.sessionId,
      ...reset,
      logs: unkeyedLogsOf(conversation),
      handledIds: idsToInherit(conversation.log?.reader.header, handled),
      bill: from || copiedAnswers > 0 ? { earlier, copiedAnswers } : undefined,
    },
  };
  await storage.writeLog(name, linesOfCopy(storage, JSON.stringify(header), copied?.entries ?? []), { lock });
  if (conversation.log?.info) await storage.deleteLog(resumePointName(conversation.log.name), { lock });
  await storage.updateRow(
    conversation.key,
    (row) => ({
      sessionStartedAt: now,
      ...fieldsAfter(row),
      sessionId,
      sessionFile: from && name,
      updatedAt: now,
    }),
    { lock, durable: true },
  );
  if (!conversation.row) conversation.hasNewRow = true;
  if (!isSuccessor) conversation.compaction.discard();
  await conversation.reload();
}

/** A new session forgets the earlier ones that the row knows of, and OpenClaw's transcripts do not name their key. */
function unkeyedLogsOf({ row, log }: Conversation): string[] | undefined {
  if (!row || (log?.reader.header?.threadkeep && row.usageFamilySessionIds === undefined)) return undefined;
  const earlier = sessionIdsIn(row).filter((id) => id !== row.sessionId);
  return earlier.length > 0 ? earlier.map((id) => `${id}.jsonl`) : undefined;
}
