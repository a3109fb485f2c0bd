import type { Progress } from "../../context/progress.js";
import { isUnfinished, progressOf } from "../../context/progress.js";
import { judgeReply } from "../../context/silence.js";
import { silenceFor } from "../../context/silence-mode.js";
import type { Conversation } from "../../conversation/conversation.js";
import { routeFields } from "../../routing/route-fields.js";
import type { Address } from "../../routing/target.js";
import type { QueuedNotice } from "../../store/queued-notices.js";
import { noticesOf, withoutNotices } from "../../store/queued-notices.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Draft } from "../../transcript/entry.js";
import type { UserMessage } from "../../transcript/message.js";
import { isSystemEvent, textOf } from "../../transcript/message.js";
import { noticeDraft, reminderDraft } from "../../transcript/own-entries.js";
import { guardTranscriptSize } from "../compact/byte-guard.js";
import type { Arrival } from "../core/arrival.js";
import { activityOf, placeArrival, sourceOf } from "../core/arrival.js";
import { commandIn } from "../core/commands.js";
import { messageDrafts } from "../core/drafts.js";
import { wasHandled } from "../core/redelivery.js";
import type { Task } from "../core/task.js";
import type { TurnOptions, TurnResult } from "../core/turn-types.js";
import { chooseSession } from "../lifecycle/choose-session.js";
import { closeUnfinishedTurn } from "../lifecycle/unfinished-turn.js";
import { storedAnswerTo } from "../session/messages.js";
import { emptyInbox } from "./received-commands.js";
import { isNewEdit, repeatsFailed } from "./repeats.js";
import { goBack } from "./replace.js";
import { obeyCommand } from "./run-command.js";

/** A turn as it was asked for. */
export interface Inbound {
  address: Address;
  /** Unset for a turn without input. */
  arrival: Arrival | undefined;
  options: TurnOptions;
}

/** How a turn ends that needs no model. */
export type Outcome = Pick<TurnResult, "kind" | "text">;

export interface Admission {
  /** Set if the model is not needed. */
  outcome?: Outcome;
  /** The replies to received commands, which are not the turn's own. */
  replies: string[];
  /** The turn answers a system event. */
  background: boolean;
}

/** All that happens between taking the key and calling the model. */
export async function admit(task: Task, inbound: Inbound, turnId: string): Promise<Admission> {
  const { address, options } = inbound;
  const conversation = await task.handle.current(task.signal);
  const arrival = inbound.arrival && (await placeArrival(conversation, inbound.arrival));
  if (conversation.row?.openTurn) await closeUnfinishedTurn(task);
  const replies = conversation.row?.inbox ? await emptyInbox(task, arrival, options) : [];
  const done = (kind: Outcome["kind"], text: string): Admission => ({
    outcome: { kind, text },
    replies,
    background: false,
  });

  let message = arrival?.message;
  if (arrival) {
    const id = arrival.message.idempotencyKey;
    const handled = (await isNewEdit(conversation, arrival, options)) ? undefined : await wasHandled(conversation, id);
    if (handled && id !== undefined) {
      const answer = await storedAnswerTo(conversation, id);
      return done("duplicate", answer ? judgeReply(textOf(answer), silenceFor(arrival.message)).text : "");
    }
    if (handled === false) message = undefined;
    else if (options.replace === undefined) {
      const command = commandIn(arrival, task.runtime.commands);
      if (!command) await chooseSession(task, address, { ...options, source: sourceOf(address, options.source) });
      const obeyed = command && (await obeyCommand(task, arrival, command, options));
      if (typeof obeyed === "string") return done("command", obeyed);
      message = obeyed ?? message;
    }
    if (
      message &&
      id === undefined &&
      conversation.row?.unanswered &&
      (await repeatsFailed(conversation, address, message, options))
    )
      message = undefined;
  }
  if (options.replace !== undefined && (message || !arrival)) await goBack(task, address, options.replace, message);
  else if (!arrival && !isUnfinished(conversation.view))
    return replies.length > 0 ? done("command", replies.splice(0).join("\n\n")) : done("idle", "");

  // A transcript that cannot be used fails the turn here, before the row is marked.
  const { view } = conversation;
  const isOnlyEvent = ({ user, event }: Progress): boolean => event && !user;
  const background = arrival ? isSystemEvent(arrival.message) : isOnlyEvent(progressOf(view));
  await markAndStore(task, inbound, { id: turnId, message, background });
  await guardTranscriptSize(task);
  return { replies, background };
}

/** The row is marked first, or in the same write, so that whatever a crash leaves in the transcript is found again. */
async function markAndStore(
  task: Task,
  inbound: Inbound,
  { id, message, background }: { id: string; message: UserMessage | undefined; background: boolean },
): Promise<void> {
  const { runtime, handle, signal } = task;
  const { conversation } = handle;
  const { arrival, options } = inbound;
  const activity = arrival && activityOf(arrival, runtime.now());
  const mark = (row: SessionEntry): SessionEntry => {
    const send = options.send && { route: replyFields(inbound, row).deliveryContext, background };
    // A system event changes no route, but a turn that goes on with it by key needs one to answer to.
    const firstRoute = send && !row.deliveryContext && routeFields(inbound.address);
    return { ...row, ...firstRoute, ...activity, openTurn: { id, send } };
  };
  const openingDrafts = (current: Conversation): Draft[] => {
    const inputs = messageDrafts(runtime, current, message ? [message] : []);
    const isBuried = !message && !background && progressOf(current.view).isBuried;
    return [...inputs, ...(isBuried ? [reminderDraft()] : [])].map((draft) => ({
      ...draft,
      threadkeep: { startsTurn: true },
    }));
  };
  const seen = conversation.lastSeenRow;
  const isPlain = message && seen && noticesOf(seen).length === 0;
  if (isPlain && (await handle.swapRowAndAppend(seen, mark(seen), openingDrafts, signal))) return;

  const row = await conversation.updateRow(mark, { signal, durable: options.send !== undefined });
  if (row.sessionId !== conversation.row?.sessionId) conversation.distrustCache();

  const notices = noticesOf(row);
  await handle.append((current) => [...noticeDrafts(current, notices), ...openingDrafts(current)], signal);
  if (notices.length > 0) await conversation.noteOnRow((current) => withoutNotices(current, notices));
}

/** The row as the turn's reply goes by it. Where chats share a session, it may describe another than this turn's. */
export function replyFields(
  { address, arrival }: Pick<Inbound, "address" | "arrival">,
  row: SessionEntry | undefined,
): Partial<SessionEntry> {
  return arrival || !row?.deliveryContext ? { ...row, ...routeFields(address) } : row;
}

/** Each entry takes its notice's id, so one that a crash left on the row is not told twice. */
function noticeDrafts({ view }: Conversation, notices: readonly QueuedNotice[]): Draft[] {
  return notices
    .filter(({ id }) => !view.branch.some((entry) => entry.id === id))
    .map(({ id, text }) => ({ ...noticeDraft("threadkeep.notice", text), id }));
}
