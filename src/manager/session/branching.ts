import { clipToTokens } from "../../compaction/clip.js";
import { defused, toSummarise } from "../../compaction/compose.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { Draft } from "../../transcript/entry.js";
import { summarise } from "../compact/summarise.js";
import { surveyOf, type Workbench } from "../request/workbench.js";
import type { Conversation } from "../state/conversation.js";

const MOST_SUMMARY_TOKENS = 2000;

/** Goes on from an earlier entry, or from nothing. The path that is left stays in the file. */
export async function branchFrom(
  bench: Workbench,
  entryId: string | null,
  summary: string | boolean = false,
): Promise<void> {
  const { runtime, access, signal } = bench;
  const conversation = await access.current(signal);
  const path = new Set<string>();
  if (entryId !== null)
    await conversation.log?.reader.branch({ leaf: entryId, stopsAt: () => false, keeps: ({ id }) => !path.add(id) });
  if (entryId !== null && !path.has(entryId)) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `The transcript of ${access.key} has no entry ${JSON.stringify(entryId)} to branch from.`,
    );
  }
  const text = summary === true ? await summariseLeft(bench, conversation, path) : summary;
  // pi knows no `leaf` record, but every reader follows an entry's parent.
  const marker: Draft = text
    ? { type: "branch_summary", parentId: entryId, fromId: entryId ?? "root", summary: text }
    : { type: "custom", customType: "threadkeep.branch", parentId: entryId };
  await access.write(async (current, lock) => {
    // A parent that is the last record, but not on the branch, would be read as the leaf. This record comes between.
    await current.append([{ type: "custom", customType: "threadkeep.branch-end" }], lock);
    await current.append([marker], lock);
    current.log = undefined;
    await current.reload();
  }, signal);
  const { log } = await access.current(signal);
  if (log) await runtime.storage.syncLog(log.name);
}

/** A summary of what the context holds that the new path does not. */
async function summariseLeft(bench: Workbench, conversation: Conversation, path: ReadonlySet<string>): Promise<string> {
  const survey = surveyOf(bench, conversation);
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
      { bench, survey, maxTokens, focus: undefined, finished: new Map() },
    );
    return clipToTokens(defused(text), maxTokens, survey.sizer.text);
  } catch (error) {
    bench.signal?.throwIfAborted();
    throw new ThreadkeepError(
      "COMPACTION_FAILED",
      `The summariser failed, so no branch was made: ${messageOf(error)}`,
      { cause: error },
    );
  }
}
