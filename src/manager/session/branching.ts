import { clipToTokens } from "../../compaction/clip.js";
import { defused, toSummarise } from "../../compaction/compose.js";
import type { Conversation } from "../../conversation/conversation.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { textsOf } from "../../storage/texts-of.js";
import type { Draft, Entry } from "../../transcript/entry.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { asEntry, parseRecord } from "../../transcript/parse-line.js";
import { summarise } from "../compact/summarise.js";
import { surveyOf, type Task } from "../core/task.js";

const MOST_SUMMARY_TOKENS = 2000;

/** Goes on from an earlier entry, or from nothing. The path that is left stays in the file. */
export async function branchFrom(task: Task, entryId: string | null, summary: string | boolean = false): Promise<void> {
  const { runtime, handle, signal } = task;
  const conversation = await handle.current(signal);
  const path = new Set<string>();
  /** Where the compactions on the path keep from, and the path's entries up to its first message. */
  const keptFrom: unknown[] = [];
  const opening = new Set<unknown>();
  const keeps = (entry: Entry): boolean => {
    path.add(entry.id);
    if (entry.type === "compaction") keptFrom.push(entry.firstKeptEntryId);
    if (modelMessageOf(entry)) opening.clear();
    opening.add(entry.id);
    return false;
  };
  if (entryId !== null) await conversation.log?.reader.branch({ leaf: entryId, stopsAt: () => false, keeps });
  if (entryId !== null && !path.has(entryId)) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `The transcript of ${handle.key} has no entry ${JSON.stringify(entryId)} to branch from.`,
    );
  }
  const hasSummary = keptFrom.some((id) => path.has(String(id)));
  const inherited = hasSummary ? undefined : await inheritedSummary(task, conversation, opening);
  if (inherited) path.add(inherited.id);
  const text = summary === true ? await summariseLeft(task, conversation, path) : summary;
  // pi knows no `leaf` record, but every reader follows an entry's parent.
  const marker: Draft = text
    ? { type: "branch_summary", parentId: entryId, fromId: entryId ?? "root", summary: text }
    : { type: "custom", customType: "threadkeep.branch", parentId: entryId };
  await handle.write(async (current, lock) => {
    // A parent that is the last record, but not on the branch, would be read as the leaf. This record comes between.
    await current.append([{ type: "custom", customType: "threadkeep.branch-end" }], lock);
    await current.append(inherited ? [marker, asDraft(inherited)] : [marker], lock);
    current.compaction.discard();
    current.log = undefined;
    await current.reload();
  }, signal);
  const { log } = await handle.current(signal);
  if (log) await runtime.storage.syncLog(log.name);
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
  const messages = toSummarise(items.filter(({ entry }) => !path.has(entry.id))).map(({ stored }) => stored);
  const previousSummary = compaction && !path.has(compaction.id) ? carried.notes : undefined;
  if (messages.length === 0 && !previousSummary) return "";
  const maxTokens = Math.floor(
    Math.min(MOST_SUMMARY_TOKENS, (survey.budget.threshold * 0.1) / survey.calibration.whole),
  );
  try {
    const { text } = await summarise(
      { messages, previousSummary },
      { task, survey, maxTokens, focus: undefined, finished: new Map() },
    );
    return clipToTokens(defused(text), maxTokens, survey.sizer.text);
  } catch (error) {
    task.signal?.throwIfAborted();
    throw new ThreadkeepError(
      "COMPACTION_FAILED",
      `The summariser failed, so no branch was made: ${messageOf(error)}`,
      { cause: error },
    );
  }
}
