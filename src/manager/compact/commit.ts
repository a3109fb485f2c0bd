import type { CompactionDraft, Notes } from "../../compaction/compose.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { preparedDraft } from "../../compaction/prepared.js";
import { openRequestOf } from "../../context/open-request.js";
import { pinChangeOf } from "../../context/pins.js";
import { handledIdsIn, progressAfter, progressOf } from "../../context/progress.js";
import { buildView, type View } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { switchSession } from "../../conversation/switch-session.js";
import { numberOrZero } from "../../shared/numbers.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import type { Lock } from "../../storage/storage.js";
import { type Checkpoint, type TranscriptPlace, withCheckpoint } from "../../store/checkpoint.js";
import { withHandledIds } from "../../store/handled-ids.js";
import { isGroupChat, parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { type Entry, isBoundary, newEntryId } from "../../transcript/entry.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { settingOf, successorEntries } from "../../transcript/successor.js";
import type { CompactionTrigger } from "../core/events.js";
import type { Runtime } from "../core/runtime.js";
import { surveyOf, type Task } from "../core/task.js";

export interface Committed {
  tokensAfter: number;
  provisional: boolean;
  row: SessionEntry | undefined;
}

const REASONS: Partial<Record<CompactionTrigger, Checkpoint["reason"]>> = {
  manual: "manual",
  overflow: "overflow-retry",
};

/** Stores a compaction durably and notes it on the row, unless the history that it summarises has changed. */
export function commit(
  task: Task,
  plan: CompactionPlan,
  draft: CompactionDraft,
  trigger: CompactionTrigger,
): Promise<Committed | undefined> {
  const { runtime, handle, signal } = task;
  return handle.write(async (conversation, lock) => {
    const id = newEntryId();
    const firstKeptEntryId = firstKeptAfter(plan, conversation.view, id);
    const preCompaction = placeOf(runtime, conversation);
    if (!firstKeptEntryId || !preCompaction || !conversation.log) return undefined;
    await conversation.append(
      [{ ...draft, details: { ...(draft.details as object), trigger }, id, firstKeptEntryId }],
      lock,
    );
    await runtime.storage.syncLog(conversation.log.name);

    const provisional = conversation.view.carried.provisional === true;
    // A provisional summary will be redone from the originals, so they must stay within reach.
    if (runtime.config.compaction.truncateAfterCompaction && !provisional)
      await continueInSuccessor(runtime, conversation, lock);

    const tokensAfter = surveyOf(task, conversation).tokens;
    const postCompaction = { ...preCompaction, ...placeOf(runtime, conversation), entryId: id };
    const checkpoint: Checkpoint = {
      checkpointId: randomUUID(),
      sessionKey: conversation.key,
      sessionId: postCompaction.sessionId,
      createdAt: runtime.now(),
      reason: REASONS[trigger] ?? "auto-threshold",
      tokensBefore: draft.tokensBefore,
      tokensAfter,
      firstKeptEntryId,
      preCompaction,
      postCompaction,
    };
    const row = await conversation.noteOnRow((current) => ({
      compactionCount: numberOrZero(current.compactionCount) + 1,
      compactionCheckpoints: withCheckpoint(current, checkpoint),
      totalTokens: tokensAfter,
      totalTokensFresh: true,
    }));
    await runtime.afterCompaction(task.handle);
    return { tokensAfter, provisional, row };
  }, signal);
}

/** Stores notes for a later compaction, on the same condition. Their loss would cost only a call, so they are not synced. */
export function keepPrepared(task: Task, plan: CompactionPlan, notes: Notes, ms: number): Promise<void> {
  return task.handle.write(async (conversation, lock) => {
    const { view } = conversation;
    if (!firstKeptAfter(plan, view, newEntryId())) return;
    const meanwhile = view.items.filter(({ index }) => index >= plan.survey.view.branch.length);
    const steps = meanwhile.filter(({ message }) => message.role === "assistant").length;
    await conversation.append([preparedDraft(plan, notes, { ms, steps })], lock);
  }, task.signal);
}

/** Where the kept tail begins now that more may have been appended, or `undefined` if the snapshot is out of date. */
function firstKeptAfter({ survey, keptAt }: CompactionPlan, { branch }: View, ownId: string): string | undefined {
  const snapshot = survey.view.branch;
  const boundaryOf = (entries: readonly Entry[]): string | undefined => entries.findLast(isBoundary)?.id;
  // The whole snapshot counts, since a pin that its tail replaced has been left out of the summary.
  const isExtended = snapshot.every(({ id }, index) => branch[index]?.id === id);
  const repeatsRetracted = branch.slice(snapshot.length).some(retractionOf);
  if (!isExtended || repeatsRetracted || boundaryOf(snapshot) !== boundaryOf(branch)) return undefined;
  return branch.slice(keptAt).find((entry) => modelMessageOf(entry) || pinChangeOf(entry))?.id ?? ownId;
}

function placeOf({ storage }: Runtime, { row, log }: Conversation): TranscriptPlace | undefined {
  return (
    row && log && { sessionId: row.sessionId, sessionFile: storage.locate(log.name), leafId: log.branch.at(-1)?.id }
  );
}

async function continueInSuccessor(runtime: Runtime, conversation: Conversation, lock: Lock): Promise<void> {
  const { log, row, view, key } = conversation;
  // Someone who deleted the row by hand does not want it back.
  if (!log || !row || (await runtime.storage.getRow(key))?.sessionId !== row.sessionId) return;
  const seen = new Set<string | undefined>([undefined]);
  const isLatestSetting = (entry: Entry): boolean => !seen.has(settingOf(entry)) && Boolean(seen.add(settingOf(entry)));
  const { entries: settings } = await log.reader.branch({ stopsAt: () => false, keeps: isLatestSetting });
  const open = openRequestOf(view);
  const isShared = isGroupChat(parseSessionKey(key).kind);
  const entries = successorEntries(log.branch, {
    settings,
    openRequest: typeof open === "object" ? open.entry : undefined,
    isShared,
  });
  // A repeat that is left out takes its message id with it.
  const staying = progressAfter(view.carried, buildView(entries).items).ids;
  const leaving = handledIdsIn(progressOf(view)).filter((id) => !staying.has(id));
  await switchSession(conversation, lock, {
    copied: { entries, from: log.name },
    isSuccessor: true,
    keep: (current = row) => ({ ...current, ...withHandledIds(current, leaving) }),
  });
}
