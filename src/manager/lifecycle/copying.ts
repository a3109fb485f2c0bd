import { isProvisional } from "../../context/carried.js";
import { findLog } from "../../conversation/find-log.js";
import { switchSession } from "../../conversation/switch-session.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { ThreadkeepError } from "../../shared/error.js";
import { checkpointsOf, type TranscriptPlace } from "../../store/checkpoint.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import { chained, forkEntries } from "../../transcript/successor.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";

/** A branch that a new session can begin with. */
export interface Copied {
  key: string;
  entries: Entry[];
  from: string;
}

/** The live branch at a place. It reaches back past provisional summaries, so that they can still be redone. */
async function copyAt({ storage }: Runtime, key: string, place: TranscriptPlace): Promise<Copied | undefined> {
  const { name, info } = await findLog(storage, place);
  const leaf = place.leafId ?? place.entryId;
  const reader = await TranscriptReader.open(storage, name, () => {});
  const { entries } = await reader.branch({ leaf, stopsAt: (boundary) => !isProvisional(boundary) });
  return info && (leaf === undefined || entries.at(-1)?.id === leaf) ? { key, entries, from: name } : undefined;
}

/** The conversation as it is now, if it has a transcript. */
export async function copyCurrent(
  runtime: Runtime,
  key: string,
  row: SessionEntry | undefined,
): Promise<Copied | undefined> {
  return row && copyAt(runtime, key, { sessionId: row.sessionId, sessionFile: row.sessionFile });
}

/** The conversation as it was just after a checkpoint's compaction or, where OpenClaw kept a copy, just before it. */
export async function copyCheckpoint(runtime: Runtime, key: string, id: string): Promise<Copied> {
  const checkpoint = checkpointsOf(await runtime.storage.getRow(key)).find(({ checkpointId }) => checkpointId === id);
  if (!checkpoint)
    throw new ThreadkeepError("INVALID_ARGUMENT", `${key} has no checkpoint ${JSON.stringify(id)}. See checkpoints().`);
  const { preCompaction, postCompaction } = checkpoint;
  const isOldCopy = /\.checkpoint\.[^.]+\.jsonl$/.test(preCompaction.sessionFile ?? "");
  const copied =
    (isOldCopy && (await copyAt(runtime, key, preCompaction))) || (await copyAt(runtime, key, postCompaction));
  if (copied) return copied;
  throw new ThreadkeepError(
    "INVALID_ARGUMENT",
    `The transcript that checkpoint ${JSON.stringify(id)} refers to is gone.`,
  );
}

export async function restoreCheckpoint({ runtime, handle, signal }: Task, id: string): Promise<void> {
  const { entries, from } = await copyCheckpoint(runtime, handle.key, id);
  await handle.write(
    (conversation, lock) =>
      switchSession(conversation, lock, {
        copied: { entries: chained(entries), from },
        keep: (row) => ({ ...row, totalTokensFresh: false }),
      }),
    signal,
  );
}

/** Starts a key that has no messages yet from another's branch. */
export function forkInto({ handle, signal }: Task, { key, entries, from }: Copied): Promise<void> {
  return handle.write((conversation, lock) => {
    if (conversation.view.branch.length > 0) {
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `${handle.key} has a conversation already. Fork into a new target.`,
      );
    }
    return switchSession(conversation, lock, {
      copied: { entries: forkEntries(entries), from },
      keep: (row) => ({ ...row, parentSessionKey: key, forkedFromParent: true }),
    });
  }, signal);
}
