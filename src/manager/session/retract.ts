import type { Conversation } from "../../conversation/conversation.js";
import { Handle } from "../../conversation/handle.js";
import { Timeline } from "../../conversation/timeline.js";
import { allPartsOf } from "../../conversation/timeline-answer.js";
import { entriesOf, type TimelineNode } from "../../conversation/timeline-node.js";
import { ThreadkeepError } from "../../shared/error.js";
import { headOf } from "../../shared/text.js";
import type { Lock } from "../../storage/storage.js";
import { withHandledIds } from "../../store/handled-ids.js";
import { inboxLogName, pendingOf, withoutInboxItems, withoutUnsent } from "../../store/pending.js";
import { TAG } from "../../store/tags.js";
import { type Draft, newEntryId } from "../../transcript/entry.js";
import { toolCallsOf } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { retractionDraft, retractionOf } from "../../transcript/own-entries.js";
import { flushAgain } from "../compact/memory-flush.js";
import { withdrawNotes } from "../compact/memory-notes.js";
import { redoStopgap, retractionDrafts } from "../compact/retraction.js";
import type { Task } from "../core/task.js";
import { taskOn } from "../core/task.js";
import { type Earlier, findEarlier } from "./retract-earlier.js";

/** Takes a message out of all that is derived from the transcript. `messageId` is what `id` would be stored as. */
export async function retract(task: Task, id: string, messageId: string): Promise<void> {
  const { runtime, handle, signal } = task;
  const own = await retractHere(task, id, messageId);
  if (!own) throw noSuchMessage(handle.key, id);

  // Threads, sub-agents and forks began with copies, under the same entry ids, or with a summary of them.
  const family = new Map<string, Retracted>([[handle.key, own]]);
  const on = <T>(key: string, work: (task: Task) => Promise<T>): Promise<T> =>
    key === handle.key
      ? work(task)
      : Handle.use(runtime.conversations, key, { mode: "shared", signal }, (child) =>
          work(taskOn(runtime, child, signal)),
        );
  for (const parent of family.keys()) {
    const rows = own.ids.length > 0 ? await runtime.storage.findRows({ tags: [TAG.parent(parent)] }) : [];
    for (const [key, row] of rows) {
      if (row.parentSessionKey !== parent || family.has(key)) continue;
      // One that has been reset since may have a copy in an archive. Any may have notes, and forks of its own.
      const mayHaveCopy = row.forkedFromParent || (row.sessionStartedAt ?? 0) >= own.at;
      family.set(key, mayHaveCopy ? await on(key, (child) => retractInherited(child, own)) : NOTHING);
    }
  }

  // No model is waited for until the text is out of every context and every note.
  const sources = new Set([...family.values()].flatMap(({ ids, repeating }) => [...ids, ...repeating]));
  const notes = new Map<string, string[][]>();
  for (const key of family.keys()) notes.set(key, await withdrawNotes(task, key, sources));
  for (const [key, { hasStopgap }] of family) {
    if (hasStopgap) await on(key, redoStopgap);
    for (const covered of notes.get(key) ?? []) await on(key, (member) => flushAgain(member, covered));
  }
}

/** What a retraction did to one conversation. */
interface Retracted {
  /** The entries that the message stands for. */
  ids: string[];
  /** The summaries that may repeat them. */
  repeating: string[];
  hasStopgap: boolean;
}

/** `at` is when the message was stored. */
type Dated = Retracted & { at: number };

const NOTHING: Retracted = { ids: [], repeating: [], hasStopgap: false };

/** Gives `undefined` if this conversation has no such message. */
function retractHere(task: Task, id: string, messageId: string): Promise<Dated | undefined> {
  const {
    runtime: { storage },
    handle,
    signal,
  } = task;
  return handle.write(async (conversation, lock) => {
    const { inbox } = pendingOf(await storage.getRow(handle.key));
    const queued = inbox.filter((item) => item.id === id || item.messageId === messageId);
    const timeline = await Timeline.of(conversation);
    const here = await timeline.find(id, messageId);
    const earlier = here || queued.length > 0 ? undefined : await findEarlier(timeline, [{ id, messageId }]);
    const node = here ?? earlier?.nodes[0];
    if (!node?.role && queued.length === 0) return undefined;

    const ids = node?.role ? await idsFor(earlier?.session ?? timeline, node, node.id !== id) : [];
    const [entry] = await entriesOf(node ? [node] : []);
    const retracted = await record(task, timeline, ids, lock, earlier);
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
    return { ...retracted, at: Date.parse(entry?.timestamp ?? "") || 0 };
  }, signal);
}

/** Retracts in a fork those of an ancestor's entries that it has a copy or a summary of. */
function retractInherited(task: Task, { ids: given, repeating, at }: Dated): Promise<Retracted> {
  return task.handle.write(async (conversation, lock) => {
    const timeline = await Timeline.of(conversation);
    const ids = new Set<string>();
    for (const id of given) {
      const node = await timeline.find(id);
      if (node?.role) for (const copy of await idsFor(timeline, node, false)) ids.add(copy);
    }
    const summaries = timeline.summaries().filter(({ mayBeCopy }) => mayBeCopy);
    // What a summary off the branch stands for cannot be seen from here, and the fork may go back to it.
    const hasLeftOne = summaries.some(({ id }) => timeline.indexOf(id) === undefined);
    await timeline.includeInherited();
    await timeline.readUntil(() => given.every((id) => timeline.hasOriginal(id)));
    const stale = summaries.filter(({ id }) => repeating.includes(id));
    for (const { id } of stale) timeline.tainted.add(id);
    for (const id of given)
      if (hasLeftOne || (stale.length > 0 && !timeline.node(id)) || timeline.indexOf(id) !== undefined) ids.add(id);
    const names = given.map((id) => ({ id }));
    const earlier = ids.size > 0 ? undefined : await findEarlier(timeline, names, at);
    if (earlier)
      for (const node of earlier.nodes) for (const id of await idsFor(earlier.session, node, false)) ids.add(id);
    return ids.size > 0 ? record(task, timeline, [...ids], lock, earlier) : NOTHING;
  }, task.signal);
}

async function record(
  task: Task,
  timeline: Timeline,
  ids: string[],
  lock: Lock,
  earlier?: Earlier,
): Promise<Retracted> {
  const { conversation } = task.handle;
  for (const id of earlier?.repeating ?? []) timeline.tainted.add(id);
  const drafts = await retractionDrafts(task, timeline, ids);
  conversation.compaction.discard();
  const written = await conversation.append(drafts, lock);
  if (conversation.log) await task.runtime.storage.syncLog(conversation.log.name);
  const leftOut = timeline.summaries().filter(({ id }) => timeline.retracted.has(id));
  return {
    ids: [...new Set([...ids, ...written.flatMap((entry) => retractionOf(entry)?.ids ?? [])])],
    repeating: [...timeline.tainted, ...leftOut.map(({ id }) => id)],
    hasStopgap: drafts.some(({ type }) => type === "compaction"),
  };
}

/** An answer goes with all its parts and the results of its calls, and a message id with every edit that has it. */
async function idsFor(timeline: Timeline, node: TimelineNode, byMessageId: boolean): Promise<string[]> {
  const parts = await allPartsOf(timeline, node);
  return (await Promise.all(parts.map((part) => idsForPart(timeline, part, byMessageId)))).flat();
}

async function idsForPart(timeline: Timeline, node: TimelineNode, byMessageId: boolean): Promise<string[]> {
  if (node.role !== "assistant" || node.isFinalAnswer || node.isPaused)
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
