import type { Conversation } from "../../conversation/conversation.js";
import { Handle } from "../../conversation/handle.js";
import { Timeline } from "../../conversation/timeline.js";
import type { TimelineNode } from "../../conversation/timeline-node.js";
import { ThreadkeepError } from "../../shared/error.js";
import { headOf } from "../../shared/text.js";
import { withHandledIds } from "../../store/handled-ids.js";
import { inboxLogName, pendingOf, withoutInboxItems, withoutUnsent } from "../../store/pending.js";
import { type Draft, newEntryId } from "../../transcript/entry.js";
import { toolCallsOf } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { retractionDraft, retractionOf } from "../../transcript/own-entries.js";
import { redoStopgap, retractionDrafts } from "../compact/retraction.js";
import type { Task } from "../core/task.js";
import { taskOn } from "../core/task.js";

/** Takes a message out of all that is derived from the transcript. `messageId` is what `id` would be stored as. */
export async function retract(task: Task, id: string, messageId: string): Promise<void> {
  const { runtime, handle, signal } = task;
  const ids = await retractHere(task, id, messageId);
  if (!ids) throw noSuchMessage(handle.key, id);

  // Threads, sub-agents and forks began with copies, under the same entry ids.
  const rows = ids.length > 0 ? await runtime.storage.listRows() : [];
  const family = new Set([handle.key]);
  for (const parent of family) {
    for (const [key, row] of rows) {
      if (row.parentSessionKey !== parent || !row.forkedFromParent || family.has(key)) continue;
      family.add(key);
      await Handle.use(runtime.conversations, key, { mode: "shared", signal }, async (child) => {
        for (const copy of ids) await retractHere(taskOn(runtime, child, signal), copy, copy);
      });
    }
  }
}

/** Gives the ids of the entries that it stands for, or `undefined` if this conversation has no such message. */
async function retractHere(task: Task, id: string, messageId: string): Promise<string[] | undefined> {
  const {
    runtime: { storage },
    handle,
    signal,
  } = task;
  const done = await handle.write(async (conversation, lock) => {
    const { inbox } = pendingOf(await storage.getRow(handle.key));
    const queued = inbox.filter((item) => item.id === id || item.messageId === messageId);
    const timeline = await Timeline.of(conversation);
    const node = await timeline.find(id, messageId);
    if (!node?.role && queued.length === 0) return undefined;

    const ids = node?.role ? await idsFor(timeline, node, node.id !== id) : [];
    const drafts = await retractionDrafts(task, timeline, ids);
    conversation.compaction.discard();
    await conversation.append(drafts, lock);
    if (conversation.log) await storage.syncLog(conversation.log.name);
    await conversation.noteOnRow(
      (row) => ({
        ...withoutInboxItems(row, queued),
        ...withHandledIds(
          row,
          queued.flatMap((item) => item.messageId ?? []),
        ),
        ...withoutUnsent(row, ids),
      }),
      { durable: true },
    );
    for (const item of queued) await storage.deleteLog(inboxLogName(item), { lock });
    return { ids, hasStopgap: drafts.some(({ type }) => type === "compaction") };
  }, signal);
  if (done?.hasStopgap) await redoStopgap(task);
  return done?.ids;
}

/** An answer goes with the results of its calls, and a message id with every edit that has it. */
async function idsFor(timeline: Timeline, node: TimelineNode, byMessageId: boolean): Promise<string[]> {
  if (node.role !== "assistant" || node.isFinalAnswer)
    return (await timeline.copiesOf(node, byMessageId ? node.messageId : undefined)).map(({ id }) => id);
  const round = new Set([node]);
  for (const earlier of round)
    for (const next of timeline.childrenOf(earlier.id)) if (next.role !== "assistant") round.add(next);
  return [...round].flatMap((member) => (member === node || member.role === "toolResult" ? member.id : []));
}

/** The result of a call that was retracted while its tool ran goes the way of those that had been stored by then. */
export function retractingLateResults(conversation: Conversation, drafts: Draft[]): Draft[] {
  // Most appends can do without the view.
  if (!drafts.some((draft) => draft.type === "message" && draft.message.role === "toolResult")) return drafts;
  const latest = conversation.log?.branch.findLast(
    (entry) => entry.threadkeep?.request || retractionOf(entry) || entry.threadkeep?.startsTurn,
  );
  if (!latest || !retractionOf(latest)) return drafts;
  const last = conversation.view.items.findLast(
    ({ stored, entry }) => stored.role === "assistant" && !entry.threadkeep?.interjected,
  );
  const original = last?.isRetracted ? modelMessageOf(last.entry) : null;
  if (original?.role !== "assistant") return drafts;
  const calls = new Set(toolCallsOf(original).map(({ id }) => id));
  return drafts.flatMap((draft) => {
    if (draft.type !== "message" || draft.message.role !== "toolResult" || !calls.has(draft.message.toolCallId))
      return draft;
    const id = newEntryId();
    return [{ ...draft, id }, retractionDraft({ ids: [id], summaries: [] })];
  });
}

export function noSuchMessage(key: string, id: string): ThreadkeepError {
  return new ThreadkeepError(
    "INVALID_ARGUMENT",
    `${key} has no message ${JSON.stringify(headOf(id, 100))}. Give an id from messages(), or the messageId that it was sent with.`,
  );
}
