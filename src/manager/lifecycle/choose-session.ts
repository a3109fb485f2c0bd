import type { Conversation } from "../../conversation/conversation.js";
import type { Address } from "../../routing/target.js";
import type { Task } from "../core/task.js";
import type { TurnOptions } from "../core/turn-types.js";
import { cronJobOf, startRun } from "./cron.js";
import { expireSession, expiryIn, owesAnswer } from "./expiry.js";
import { pinsOfParent, startFromParent } from "./parent.js";

/** Gives a new message the session that it should have: a fresh run, a fork of its parent, or a reset of an expired one. */
export async function chooseSession(
  task: Task,
  address: Address,
  { source, resumeSessionId }: TurnOptions,
): Promise<void> {
  const { runtime, handle, signal } = task;
  const { parent, route } = address;
  const conversation = await handle.current(signal);
  if (owesAnswer(conversation)) return;
  if (cronJobOf(address) !== undefined)
    return handle.write((current, lock) => startRun(runtime, current, lock), signal);
  if (parent && !hasBegun(conversation)) await startFromParent(task, parent);
  if (source !== "user" || resumeSessionId === conversation.row?.sessionId) return;
  const expiry = expiryIn(runtime, conversation, route?.channel);
  if (!expiry) return;
  await expireSession(task, route?.channel, expiry.reason === "idle" ? await pinsOfParent(task, address) : []);
}

/** A host may pin or append before a child's first message. */
function hasBegun({ row, log }: Conversation): boolean {
  if (!log?.info) return false;
  return (
    row?.parentSessionKey !== undefined ||
    log.branch.some(({ type, threadkeep }) => type === "compaction" || threadkeep?.startsTurn || threadkeep?.received)
  );
}
