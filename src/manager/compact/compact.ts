import { composeCompaction, layOut, type Notes } from "../../compaction/compose.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import type { SummaryJob } from "../../compaction/stages.js";
import type { Survey } from "../../context/survey.js";
import type { View } from "../../context/view.js";
import { abortable } from "../../shared/abort.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { type Entry, isBoundary, newEntryId } from "../../transcript/entry.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import type { CompactionTrigger } from "../events.js";
import { surveyOf, takeSurvey, type Workbench } from "../request/workbench.js";
import type { Conversation } from "../state/conversation.js";
import { extractNotes, writeNotes } from "./summarise.js";

export interface CompactionResult {
  /** False if there was nothing to summarise, or the conversation changed under the summariser. */
  compacted: boolean;
  tokensBefore: number;
  tokensAfter: number;
  summary?: string;
  /** The summary is a stopgap, which the next good compaction redoes from the originals. */
  provisional?: boolean;
}

export interface CompactionOrder {
  trigger: CompactionTrigger;
  /** Called when this compaction's turn comes, since another may have done the job by then. */
  plan(survey: Survey): CompactionPlan | undefined;
  /** The focus of a manual compaction. */
  instructions?: string;
}

/** Every compaction goes through here. It summarises a snapshot, and commits only if that is still the history. */
export async function compact(bench: Workbench, order: CompactionOrder): Promise<CompactionResult> {
  const { compaction } = await bench.access.current(bench.signal);
  return abortable(
    compaction.queue.add(() => compactNow(bench, order)),
    bench.signal,
  );
}

async function compactNow(bench: Workbench, order: CompactionOrder): Promise<CompactionResult> {
  const { runtime, access, signal } = bench;
  const { trigger } = order;
  const conversation = await access.current(signal);
  const { key, compaction: state } = conversation;
  const survey = surveyOf(bench, conversation);
  const tokensBefore = survey.tokens;
  const unchanged = { compacted: false, tokensBefore, tokensAfter: tokensBefore };
  const urgent = trigger === "overflow" || tokensBefore > survey.budget.limit;
  const mayAsk = trigger === "manual" || state.mayAsk(runtime.now(), urgent);
  const plan = (mayAsk || urgent) && order.plan(survey);
  if (!plan) return unchanged;

  const messageCount = plan.removed.length;
  runtime.events.emit("before_compaction", { key, trigger, messageCount, tokensBefore });
  const layout = layOut(plan);
  const job: SummaryJob = {
    messages: plan.removed.map(({ stored }) => stored),
    previousSummary: survey.view.carried.notes || undefined,
    maxTokens: layout.notesTokens,
    instructions: [runtime.config.compaction.customInstructions, order.instructions].flatMap((text) => text || []),
    signal,
  };
  const noteFailure = (error: unknown): void => {
    state.failed(runtime.now(), error instanceof Error && error.name === "TimeoutError");
    runtime.logger.warn?.(`The summariser failed for ${key}: ${messageOf(error)}`);
    runtime.events.emit("compaction_failed", { key, trigger, error });
  };
  let notes: Notes | undefined;
  try {
    if (mayAsk) {
      notes = await writeNotes(bench, conversation, plan, job, noteFailure);
      if (!notes.provisional) state.succeeded();
    }
  } catch (error) {
    signal?.throwIfAborted();
    noteFailure(error);
    if (!urgent && trigger !== "manual") return unchanged;
    if (!urgent) {
      const text = `The summariser failed, so the conversation is unchanged: ${messageOf(error)}`;
      throw new ThreadkeepError("COMPACTION_FAILED", text, { cause: error });
    }
  }
  const draft = composeCompaction(plan, layout, notes ?? { text: extractNotes(bench, job), provisional: true });

  const id = newEntryId();
  const [entry] = await access.append(({ view }) => {
    const firstKeptEntryId = firstKeptAfter(plan, view, id);
    return firstKeptEntryId ? [{ ...draft, id, firstKeptEntryId }] : [];
  }, signal);
  if (!entry) return unchanged;
  const after = await takeSurvey(bench);
  const compactionCount = await settle(bench, await access.current(signal), after.tokens);
  const outcome = {
    tokensBefore,
    tokensAfter: after.tokens,
    summary: draft.summary,
    provisional: after.view.carried.provisional === true,
  };
  runtime.events.emit("after_compaction", { key, trigger, messageCount, compactionCount, ...outcome });
  return { compacted: true, ...outcome };
}

/** Where the kept tail begins now that more may have been appended, or `undefined` if the snapshot is out of date. */
function firstKeptAfter({ survey, removed }: CompactionPlan, { branch }: View, ownId: string): string | undefined {
  const snapshot = survey.view.branch;
  const length = removed.reduce((most, { index }) => Math.max(most, index + 1), 0);
  const boundaryOf = (entries: readonly Entry[]): string | undefined => entries.findLast(isBoundary)?.id;
  const samePrefix = snapshot.slice(0, length).every(({ id }, index) => branch[index]?.id === id);
  if (!samePrefix || boundaryOf(snapshot) !== boundaryOf(branch)) return undefined;
  return branch.slice(length).find((entry) => modelMessageOf(entry))?.id ?? ownId;
}

/** Makes the compaction safe from a power cut, and counts it. */
async function settle({ runtime }: Workbench, conversation: Conversation, totalTokens: number): Promise<number> {
  if (conversation.log) await runtime.storage.syncLog(conversation.log.name);
  const row = await conversation.noteOnRow(({ compactionCount }) => ({
    compactionCount: (Number(compactionCount) || 0) + 1,
    totalTokens,
    totalTokensFresh: true,
  }));
  return row?.compactionCount ?? 1;
}
