import { isSafeSessionId } from "../transcript/log-name.js";
import { checkpointsOf, type TranscriptPlace } from "./checkpoint.js";
import { logNamesFor } from "./log-names.js";
import { inboxLogName, pendingOf } from "./pending.js";
import type { SessionEntry } from "./session-entry.js";

const placesIn = (row: SessionEntry): TranscriptPlace[] =>
  [row, ...checkpointsOf(row).flatMap(({ preCompaction, postCompaction }) => [preCompaction, postCompaction])].filter(
    ({ sessionId }) => isSafeSessionId(sessionId),
  );

/** The names that a row's transcripts may have, those before a compaction too. */
export function transcriptNamesIn(key: string, row: SessionEntry): string[] {
  return [...new Set(placesIn(row).flatMap((place) => logNamesFor(key, place).names))];
}

/** The same with its inbox. */
export function namesIn(key: string, row: SessionEntry): string[] {
  return [...transcriptNamesIn(key, row), ...pendingOf(row).inbox.map(inboxLogName)];
}

/** The sessions that a row knows its key to have had. OpenClaw lists the earlier ones for their usage. */
export function sessionIdsIn(row: SessionEntry): string[] {
  const earlier: unknown[] = Array.isArray(row.usageFamilySessionIds) ? row.usageFamilySessionIds : [];
  const ids = [...placesIn(row).map(({ sessionId }) => sessionId), ...earlier];
  return [...new Set(ids.filter((id): id is string => isSafeSessionId(id)))];
}
