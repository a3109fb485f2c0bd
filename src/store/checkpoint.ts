import { isObject } from "../shared/json.js";
import type { SessionEntry } from "./session-entry.js";

/** A place in a transcript. */
export interface TranscriptPlace {
  sessionId: string;
  sessionFile?: string;
  leafId?: string;
  entryId?: string;
}

/** A compaction that a session can go back to. */
export interface Checkpoint {
  checkpointId: string;
  sessionKey: string;
  sessionId: string;
  createdAt: number;
  reason: "manual" | "auto-threshold" | "overflow-retry" | "timeout-retry";
  tokensBefore?: number;
  tokensAfter?: number;
  firstKeptEntryId?: string;
  preCompaction: TranscriptPlace;
  postCompaction: TranscriptPlace;
}

const MOST_CHECKPOINTS = 25;

/** Oldest first. */
export function checkpointsOf(row: SessionEntry | undefined): Checkpoint[] {
  const stored: unknown[] = Array.isArray(row?.compactionCheckpoints) ? row.compactionCheckpoints : [];
  return stored.filter(
    (item): item is Checkpoint => isObject(item) && isObject(item.preCompaction) && isObject(item.postCompaction),
  );
}

export function withCheckpoint(row: SessionEntry, checkpoint: Checkpoint): Checkpoint[] {
  return [...checkpointsOf(row), checkpoint].slice(-MOST_CHECKPOINTS);
}

/** Whether the row's session is this one, or succeeded it at a compaction. */
export function continuesSession(row: SessionEntry | undefined, sessionId: string): boolean {
  return (
    row?.sessionId === sessionId ||
    checkpointsOf(row).some(({ preCompaction }) => preCompaction.sessionId === sessionId)
  );
}
