import { isUnfinished } from "../../context/progress.js";
import { buildView } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { expiryOf, resetPolicyFor, type SessionClocks } from "../../routing/reset-policy.js";
import type { Address } from "../../routing/target.js";
import { pendingOf } from "../../store/pending.js";
import { liveBranch } from "../../transcript/branch-walk.js";
import { storedKeyOf } from "../core/stored-key.js";
import { surveyOf, type Task } from "../core/task.js";
import type { TurnOptions } from "../core/turn-types.js";
import { copyCurrent, forkInto } from "./copying.js";
import { cronJobOf, startRun } from "./cron.js";
import { resetSession } from "./reset.js";

const MOST_FORKED_TOKENS = 100_000;

/** Gives a new message the session that it should have: a fresh run, a fork of its parent, or a reset of an expired one. */
export async function chooseSession(
  task: Task,
  address: Address,
  { source, resumeSessionId }: TurnOptions,
): Promise<void> {
  const { runtime, handle, signal } = task;
  const conversation = await handle.current(signal);
  const { key, row, log } = conversation;
  // A message that was received is answered in the session that holds it.
  if (pendingOf(row).unanswered?.received && isUnfinished(conversation.view)) return;
  if (cronJobOf(address) !== undefined)
    return handle.write((current, lock) => startRun(runtime, current, lock), signal);
  if (!log?.info && address.parent) return forkParent(task, address.parent);
  if (!row || source !== "user" || resumeSessionId === row.sessionId || address.parsed.kind === "cron") return;
  const policy = resetPolicyFor(runtime.config.session, key, address.route?.channel);
  const reason = expiryOf(policy, clocksOf(conversation, runtime.now()), runtime.now());
  if (reason) await handle.write((current, lock) => resetSession(runtime, current, lock, reason), signal);
}

function clocksOf({ row, log }: Conversation, now: number): SessionClocks {
  // A hand-edited row can hold anything.
  const firstTime = (...times: unknown[]): number =>
    times.find((time): time is number => typeof time === "number" && Math.abs(time) < 8e15) ?? now;
  const sessionStartedAt = firstTime(row?.sessionStartedAt, Date.parse(String(log?.reader.header?.timestamp)));
  return { sessionStartedAt, lastInteractionAt: firstTime(row?.lastInteractionAt, sessionStartedAt) };
}

/** A parent too large to leave the child room to work is not copied at all. */
async function forkParent(task: Task, parent: Address): Promise<void> {
  const { runtime, handle } = task;
  const key = await storedKeyOf(runtime.storage, parent);
  const copied = await copyCurrent(runtime, key, await runtime.storage.getRow(key));
  if (!copied) return;
  const { tokens, budget } = surveyOf(task, { view: buildView(liveBranch(copied.entries)) });
  if (tokens <= Math.min(MOST_FORKED_TOKENS, budget.threshold)) await forkInto(task, copied, false);
  else await handle.conversation.updateRow((child) => ({ ...child, parentSessionKey: key }), { signal: task.signal });
}
