import { randomUUID } from "node:crypto";
import { ownerFields } from "../routing/route-fields.js";
import type { Lock } from "../storage/storage.js";
import { idsToInherit } from "../store/handled-ids.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { Entry } from "../transcript/entry.js";
import { copyName, resumePointName } from "../transcript/log-name.js";
import { isAnswerEntry } from "../transcript/usage.js";
import type { Conversation } from "./conversation.js";
import { storedUsage } from "./stored-usage.js";
import { linesOfCopy } from "./transcript-originals.js";

export interface NewSession {
  /** What its transcript begins with, and the log that holds their past. Without one, they have none. */
  copied?: { entries: readonly Entry[]; from?: string };
  /** A compaction is making it, so the history stays the same and background work goes on. */
  isSuccessor?: boolean;
  /** Where the transcript that it ends will be archived. */
  previousLog?: string;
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
  { copied, previousLog, isSuccessor, handled, keep }: NewSession,
): Promise<void> {
  const { storage } = conversation.env;
  const now = conversation.env.now();
  const sessionId = randomUUID();
  const from = copied?.from;
  const name = from ? copyName(sessionId, now) : `${sessionId}.jsonl`;
  const plain = conversation.headerFor({ sessionId });
  // The sum is carried forward, since a clean-up may remove the transcript that it comes from.
  const earlier = from ? await storedUsage(conversation) : [];
  const copiedAnswers = copied?.entries.filter(isAnswerEntry).length ?? 0;
  const header = {
    ...plain,
    parentSession: from && storage.locate(from),
    threadkeep: {
      ...plain.threadkeep,
      previousSessionId: conversation.row?.sessionId,
      previousLog,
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
      ...ownerFields(conversation.key),
      ...keep(row),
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
