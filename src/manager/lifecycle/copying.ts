import { isProvisional } from "../../context/carried.js";
import { forkEntries } from "../../context/fork.js";
import type { Conversation } from "../../conversation/conversation.js";
import { findLog } from "../../conversation/find-log.js";
import { switchSession } from "../../conversation/switch-session.js";
import { Timeline } from "../../conversation/timeline.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { ThreadkeepError } from "../../shared/error.js";
import type { Lock } from "../../storage/storage.js";
import { hasLeftTrace } from "../../storage/traces.js";
import { inheritedModel } from "../../store/carry-over.js";
import { checkpointsOf, type TranscriptPlace } from "../../store/checkpoint.js";
import { ownerOf } from "../../store/owner.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import { entryFrom } from "../../transcript/entry.js";
import { isHostData } from "../../transcript/host-entry.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { chained } from "../../transcript/successor.js";
import { markLeftNotes } from "../compact/left-notes.js";
import { retractionDrafts } from "../compact/retraction.js";
import { inheritedOwner } from "../core/descent.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";

/** A branch that a new session can begin with. */
export interface Copied {
  key: string;
  entries: Entry[];
  from: string;
}

/** The live branch at an entry, or at the end. It reaches back past provisional summaries, so that they can still be redone. */
export async function copyAt(
  { storage }: Runtime,
  key: string,
  name: string,
  leaf: string | undefined,
): Promise<Copied | undefined> {
  const reader = await TranscriptReader.open(storage, name, () => {});
  // The summary before a stopgap may repeat what was retracted.
  let hasRetraction = false;
  const keeps = (entry: Entry): boolean => {
    hasRetraction ||= retractionOf(entry) !== undefined;
    return true;
  };
  const { entries } = await reader.branch({
    leaf,
    keeps,
    slim: true,
    stopsAt: (boundary) => hasRetraction || !isProvisional(boundary),
  });
  return leaf === undefined || entries.at(-1)?.id === leaf ? { key, entries, from: name } : undefined;
}

async function copyPlace(runtime: Runtime, key: string, place: TranscriptPlace): Promise<Copied | undefined> {
  const { name, info } = await findLog(runtime.storage, place, key);
  return info && copyAt(runtime, key, name, place.leafId ?? place.entryId);
}

/** The conversation as it is now, if it has a transcript. */
export async function copyCurrent(
  runtime: Runtime,
  key: string,
  row: SessionEntry | undefined,
): Promise<Copied | undefined> {
  return row && copyPlace(runtime, key, { sessionId: row.sessionId, sessionFile: row.sessionFile });
}

/** The conversation as it was just after a checkpoint's compaction or, where OpenClaw kept a copy, just before it. */
export async function copyCheckpoint(task: Task, id: string): Promise<Copied> {
  const {
    runtime,
    handle: { key, conversation },
  } = task;
  const checkpoint = checkpointsOf(await runtime.storage.getRow(key)).find(({ checkpointId }) => checkpointId === id);
  if (!checkpoint)
    throw new ThreadkeepError("INVALID_ARGUMENT", `${key} has no checkpoint ${JSON.stringify(id)}. See checkpoints().`);
  const { preCompaction, postCompaction } = checkpoint;
  const isOldCopy = /\.checkpoint\.[^.]+\.jsonl$/.test(preCompaction.sessionFile ?? "");
  const copied =
    (isOldCopy && (await copyPlace(runtime, key, preCompaction))) || (await copyPlace(runtime, key, postCompaction));
  if (copied) {
    const timeline = await Timeline.of(conversation);
    await timeline.readUntil(() => timeline.hasOriginal(copied.entries.at(-1)?.id));
    return withRetractions(task, copied, timeline);
  }
  throw new ThreadkeepError(
    "INVALID_ARGUMENT",
    `The transcript that checkpoint ${JSON.stringify(id)} refers to is gone.`,
  );
}

/** Going back must not bring back what `present` has retracted since. */
export async function withRetractions(task: Task, copied: Copied, present: Timeline): Promise<Copied> {
  const { entries, from } = copied;
  const past = await Timeline.of(task.handle.conversation, { log: from, leaf: entries.at(-1)?.id });
  const drafts = await retractionDrafts(task, past, [...present.retracted.keys()]);
  return { ...copied, entries: [...entries, ...drafts.map((draft) => entryFrom(draft, task.runtime.now()))] };
}

/** Goes on from a copy, in a new transcript. Call it inside a write. */
export function continueFrom(conversation: Conversation, lock: Lock, { entries, from }: Copied): Promise<void> {
  return switchSession(conversation, lock, {
    copied: { entries: chained(entries), from },
    keep: (row) => ({ ...row, totalTokensFresh: false }),
  });
}

export async function restoreCheckpoint(task: Task, id: string): Promise<void> {
  const before = await task.handle.write(async (conversation, lock) => {
    const timeline = await Timeline.of(conversation);
    await continueFrom(conversation, lock, await copyCheckpoint(task, id));
    return timeline;
  }, task.signal);
  await markLeftNotes(task, before);
}

/** Starts a key that has no messages yet from another's branch. */
export function forkInto(
  { runtime, handle, signal }: Task,
  { key, entries, from }: Copied,
  takesOver: boolean,
): Promise<void> {
  return handle.write(async (conversation, lock) => {
    const own = conversation.view.branch;
    if (!own.every(isHostData)) {
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `${handle.key} has a conversation already. Fork into a new target.`,
      );
    }
    // The parent may have been erased since it was read.
    if (!(await hasLeftTrace(runtime.storage, from))) return;
    const parent = await runtime.storage.getRow(key);
    return switchSession(conversation, lock, {
      copied: { entries: chained([...forkEntries(entries, takesOver, runtime.now()), ...own]), from },
      keep: (row) => ({
        ...row,
        ...inheritedModel(parent, row),
        ...(!(takesOver && ownerOf(handle.key, row)) && inheritedOwner(runtime, handle.key, key, parent)),
        parentSessionKey: key,
        forkedFromParent: true,
        ...(takesOver && { forkedByHost: true }),
      }),
    });
  }, signal);
}
