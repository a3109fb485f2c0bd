import { editDraft } from "../../context/edit.js";
import { awaitsApproval, isUnfinished, pendingCallsOf, withdrawalDraft } from "../../context/progress.js";
import { judgeReply } from "../../context/silence.js";
import { silenceOfEvent } from "../../context/silence-mode.js";
import type { View } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { Write } from "../../conversation/lease.js";
import { Timeline } from "../../conversation/timeline.js";
import { partsBefore, withPausedParts } from "../../conversation/timeline-answer.js";
import type { TimelineNode } from "../../conversation/timeline-node.js";
import { entriesOf } from "../../conversation/timeline-node.js";
import { sendPolicyFor } from "../../routing/send-policy.js";
import type { TurnMark, UnsentAnswer } from "../../store/pending.js";
import { pendingOf, withUnsent } from "../../store/pending.js";
import type { Draft, Entry } from "../../transcript/entry.js";
import { ANSWER_PASSED, isFinalAnswer, textOf, wasCutShort } from "../../transcript/message.js";
import type { StopCause } from "../../transcript/own-entries.js";
import { stopDraft } from "../../transcript/own-entries.js";
import { retractionDrafts } from "../compact/retraction.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";

/**
 * Puts in order what a turn left behind that failed, was stopped or died with its process. It does nothing if the row
 * marks no turn. `own` is for a turn that does this for itself.
 */
export async function closeUnfinishedTurn(
  task: Task,
  own?: { id: string; stoppedBy: StopCause | undefined },
): Promise<void> {
  const { runtime, handle, signal } = task;
  if (!own && !pendingOf((await handle.current(signal)).row).openTurn) return;

  const close: Write<void> = async (conversation, lock) => {
    const { openTurn: mark } = pendingOf(await runtime.storage.getRow(handle.key));
    if (!mark || (own && own.id !== mark.id)) return;
    const stoppedBy = own?.stoppedBy ?? (mark.stop ? "abort" : undefined);
    // A row with an unsafe id has no transcript, and must still be open to a reset.
    const withdrawal = conversation.log?.branch.length ? await withdrawalDrafts(task, conversation, mark) : [];
    if (withdrawal.length > 0) {
      conversation.compaction.discard();
      await conversation.append(withdrawal, lock);
    }
    const { log } = conversation;
    if (log) await conversation.append(closingDrafts(log.view, stoppedBy), lock);
    if (log) await runtime.storage.syncLog(log.name);
    const unsent = log?.branch.length && !stoppedBy ? await answerOf(runtime, conversation, mark) : undefined;
    // Picking a failed system turn up would go on with the request, past its approval.
    const isOpen = log !== undefined && isUnfinished(log.view) && !awaitsApproval(log.view);
    await conversation.noteOnRow((row) => ({
      openTurn: undefined,
      unanswered: isOpen ? { ...pendingOf(row).unanswered, failed: true } : undefined,
      ...withUnsent(row, unsent),
    }));
    await conversation.reload();
  };
  await (own && handle.lease ? handle.lease.writeRegardless(close) : handle.write(close, signal));
}

/** Retracts a provisional answer that the turn did not see pass, and opens its request again. */
async function withdrawalDrafts(task: Task, conversation: Conversation, mark: TurnMark): Promise<Draft[]> {
  const timeline = await Timeline.of(conversation);
  const lastAt = (): number => timeline.path.findIndex(({ role }) => role === "assistant");
  await timeline.readUntil(() => lastAt() >= 0);
  const node = timeline.path[lastAt()];
  if (!node?.isFinalAnswer || timeline.retracted.has(node.id)) return [];
  const [entry] = await entriesOf([node]);
  if (entry?.type !== "message" || entry.message.role !== "assistant" || !entry.message.provisional) return [];
  if (mark.send && entry.threadkeep?.turn !== mark.id) return [];
  if ((await entriesOf(timeline.path.slice(0, lastAt()))).some(settlesAnswer)) return [];
  const ids = [...(await partsBefore(timeline, node)), node].map(({ id }) => id);
  return [...(await retractionDrafts(task, timeline, ids)), ...ids.map((id) => withdrawalDraft(id))];
}

/** A branch or a jump may leave an answer without the record of its passing, so any later move vouches for it too. */
function settlesAnswer(entry: Entry): boolean {
  if (entry.type === "custom") return entry.customType === ANSWER_PASSED || entry.customType === "threadkeep.branch";
  return entry.type === "branch_summary" || Boolean(entry.threadkeep?.startsTurn || entry.threadkeep?.received);
}

function closingDrafts(view: View, stoppedBy: StopCause | undefined): Draft[] {
  // That turn may have been carrying out an approval, so the model must not be told that the tool did not run.
  // Not so a system turn that got as far as its answer.
  const last = view.items.at(-1);
  const pending = last && isFinalAnswer(last.stored) ? [] : pendingCallsOf(view);
  const doubted = pending.find(({ call }) => call.awaitingApproval)?.item.entry.id;
  return [
    ...(doubted
      ? [editDraft({ reason: "approval-interrupted", changes: [{ op: "unmarkApproval", id: doubted }] })]
      : []),
    ...(stoppedBy && isUnfinished(view) ? [stopDraft(stoppedBy)] : []),
  ];
}

/** The final answer of a turn that was to send it, if it got that far. */
async function answerOf(
  runtime: Runtime,
  conversation: Conversation,
  { id, send }: TurnMark,
): Promise<UnsentAnswer | undefined> {
  if (!send) return undefined;
  // A compaction may have passed it by now.
  const timeline = await Timeline.of(conversation);
  const last = (): TimelineNode | undefined => timeline.path.find(({ role }) => role === "assistant");
  await timeline.readUntil(() => last() !== undefined);
  const node = last();
  const [entry] = node?.isFinalAnswer && !timeline.retracted.has(node.id) ? await entriesOf([node]) : [];
  if (!node || entry?.type !== "message" || entry.message.role !== "assistant" || entry.threadkeep?.turn !== id)
    return undefined;
  const { kind, text } = judgeReply(
    textOf(await withPausedParts(timeline, node, entry.message)),
    send.background ? silenceOfEvent(conversation.view.branch) : {},
  );
  const { key, row } = conversation;
  if (kind !== "reply" || !row || sendPolicyFor(runtime.config.session.sendPolicy, key, row) !== "allow")
    return undefined;
  return {
    id: entry.id,
    kind,
    text,
    sessionId: row.sessionId,
    route: send.route,
    entryIds: [entry.id],
    cutShort: wasCutShort(entry.message) || undefined,
  };
}
