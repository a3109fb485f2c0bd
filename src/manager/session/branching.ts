import { fitForSummary } from "../../compaction/copies.js";
import type { Conversation } from "../../conversation/conversation.js";
import { Timeline } from "../../conversation/timeline.js";
import type { TimelineNode } from "../../conversation/timeline-node.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { Lock } from "../../storage/storage.js";
import { textsOf } from "../../storage/texts-of.js";
import type { Draft, Entry } from "../../transcript/entry.js";
import { entryFrom } from "../../transcript/entry.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { asEntry, parseRecord } from "../../transcript/parse-line.js";
import { markLeftNotes } from "../compact/left-notes.js";
import { spanOf } from "../compact/originals.js";
import { retractionDrafts } from "../compact/retraction.js";
import { surveyOf, type Task } from "../core/task.js";
import { continueFrom, copyAt, withRetractions } from "../lifecycle/copying.js";

const MOST_SUMMARY_TOKENS = 2000;

/** Goes on from an earlier entry, or from nothing. The path that is left stays in its transcript. */
export async function branchFrom(task: Task, entryId: string | null, summary: string | boolean = false): Promise<void> {
  const { runtime, handle, signal } = task;
  const conversation = await handle.current(signal);
  const lastRetraction = (): string | undefined => conversation.view.branch.findLast(retractionOf)?.id;
  const retractedBefore = lastRetraction();
  const logName = conversation.log?.name;
  const present = await Timeline.of(conversation);
  const node = entryId === null ? undefined : await present.find(entryId);
  if (entryId !== null && node?.id !== entryId) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `The transcript of ${handle.key} has no entry ${JSON.stringify(entryId)} to branch from.`,
    );
  }
  // A successor's copy of a setting has no history before it, and the summary after its tail cannot be made again.
  const needsOriginal =
    node && node.oldest.depth > 0 && (node.newest.depth > 0 || node.isSetting || present.retracted.size > 0);
  const route = needsOriginal ? await throughCopy(task, node, present) : await withinTranscript(task, entryId, present);
  const text = summary === true ? await summariseLeft(task, conversation, route.kept) : summary;
  // pi knows no `leaf` record, but every reader follows an entry's parent.
  const marker: Draft = text
    ? { type: "branch_summary", parentId: entryId, fromId: entryId ?? "root", summary: text }
    : { type: "custom", customType: "threadkeep.branch", parentId: entryId };

  const hasMoved = await handle.write(async (current, lock) => {
    if (lastRetraction() !== retractedBefore || current.log?.name !== logName) return false;
    await route.take(marker, current, lock);
    if (current.log) await runtime.storage.syncLog(current.log.name);
    return true;
  }, signal);
  // A retraction or a successor came in between.
  await (hasMoved ? markLeftNotes(task) : branchFrom(task, entryId, summary));
}

/** A way to get to the entry. */
interface Move {
  /** The ids of what stays in the context's past. */
  kept: ReadonlySet<string>;
  take(marker: Draft, conversation: Conversation, lock: Lock): Promise<void>;
}

async function withinTranscript(task: Task, leaf: string | null, present: Timeline): Promise<Move> {
  const { conversation } = task.handle;
  const { log } = conversation;
  const kept = new Set<string>();
  /** Where the compactions on the path keep from, and the path's entries up to its first message. */
  const keptFrom: unknown[] = [];
  const opening = new Set<unknown>();
  const keeps = (entry: Entry): boolean => {
    kept.add(entry.id);
    if (entry.type === "compaction") keptFrom.push(entry.firstKeptEntryId);
    if (modelMessageOf(entry)) opening.clear();
    opening.add(entry.id);
    return false;
  };
  const drafts: Draft[] = [];
  if (log && leaf !== null) {
    await log.reader.branch({ leaf, stopsAt: () => false, keeps });
    const inherited = keptFrom.some((id) => kept.has(String(id)))
      ? undefined
      : await inheritedSummary(task, conversation, opening);
    const replaced = inherited && present.tainted.has(inherited.id) ? present.node(inherited.id) : undefined;
    if (inherited) kept.add(inherited.id);
    if (inherited && !replaced) drafts.push(asDraft(inherited));
    const past = await Timeline.of(conversation, { log: log.name, leaf });
    drafts.push(...(await retractionDrafts(task, past, [...present.retracted.keys()], replaced)));
  }
  return {
    kept,
    async take(marker, current, lock) {
      // A parent that is the last record, but not on the branch, would be read as the leaf. This record comes between.
      await current.append([{ type: "custom", customType: "threadkeep.branch-end" }], lock);
      await current.append([marker, ...drafts], lock);
      current.compaction.discard();
      current.log = undefined;
      await current.reload();
    },
  };
}

/** For an entry of a predecessor, which is never written to. The new transcript succeeds the present one. */
async function throughCopy(task: Task, { id, oldest }: TimelineNode, present: Timeline): Promise<Move> {
  const { runtime, handle } = task;
  const copied = await copyAt(runtime, handle.key, oldest.reader.name, id);
  if (!copied) throw new ThreadkeepError("INVALID_ARGUMENT", `The transcript that held ${JSON.stringify(id)} is gone.`);
  const { entries } = await withRetractions(task, copied, present);
  return {
    kept: new Set([...entries, ...present.path.slice(present.indexOf(id) ?? Infinity)].map((entry) => entry.id)),
    take: (marker, current, lock) =>
      continueFrom(current, lock, {
        ...copied,
        entries: [...entries, entryFrom(marker, runtime.now())],
        from: current.log?.name ?? copied.from,
      }),
  };
}

/**
 * A fork or a successor begins with a kept tail, and its summary comes after that. A path that ends inside the tail
 * needs the summary too, since the file has nothing else of what went before.
 */
async function inheritedSummary(
  { runtime }: Task,
  { log }: Conversation,
  opening: ReadonlySet<unknown>,
): Promise<Entry | undefined> {
  if (!log?.reader.header?.parentSession || opening.size === 0) return undefined;
  for await (const text of textsOf(runtime.storage, log.name)) {
    const entry = asEntry(parseRecord(text), 0);
    if (entry?.type === "compaction" && opening.has(entry.firstKeptEntryId)) return entry;
  }
  return undefined;
}

function asDraft({ id: _id, parentId: _parentId, timestamp: _timestamp, ...draft }: Entry): Draft {
  return draft as Draft;
}

/** A summary of what the context holds that the new path does not. */
async function summariseLeft(task: Task, conversation: Conversation, path: ReadonlySet<string>): Promise<string> {
  const survey = surveyOf(task, conversation);
  const { items, compaction, carried } = survey.view;
  const left = items.filter(({ entry }) => !path.has(entry.id));
  const span = spanOf(survey.view, left, compaction && !path.has(compaction.id) ? carried.notes : "");
  if (span.messages.length === 0 && !span.previousSummary) return "";
  const maxTokens = Math.floor(
    Math.min(MOST_SUMMARY_TOKENS, (survey.budget.threshold * 0.1) / survey.calibration.whole),
  );
  try {
    const { summarise } = await import("../compact/summarise.js");
    const { text } = await summarise(span, { task, survey, maxTokens, focus: undefined, finished: new Map() });
    return fitForSummary(text, maxTokens, survey.sizer.text);
  } catch (error) {
    task.signal?.throwIfAborted();
    throw new ThreadkeepError(
      "COMPACTION_FAILED",
      `The summariser failed, so no branch was made: ${messageOf(error)}`,
      { cause: error },
    );
  }
}
