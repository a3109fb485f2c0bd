import { missingPins } from "../../context/fork.js";
import { allPins, type Pin } from "../../context/pins.js";
import { buildView } from "../../context/view.js";
import { Handle } from "../../conversation/handle.js";
import type { Address } from "../../routing/target.js";
import { liveBranch } from "../../transcript/branch-walk.js";
import { storedKeyOf } from "../core/stored-key.js";
import { surveyOf, type Task } from "../core/task.js";
import { type Copied, copyCurrent, forkInto } from "./copying.js";
import { entriesPast, expiryIn } from "./expiry.js";

const MOST_FORKED_TOKENS = 100_000;

/** A child that has entries of its own, or that a copy would leave no room to work, gets the pins alone. */
export async function startFromParent(task: Task, parent: Address): Promise<void> {
  const { handle, signal } = task;
  const copied = await copyParent(task, parent);
  if (!copied) return;
  const view = buildView(liveBranch(copied.entries));
  const { tokens, budget } = surveyOf(task, { view });
  if (!handle.conversation.log?.info && tokens <= Math.min(MOST_FORKED_TOKENS, budget.threshold))
    return forkInto(task, copied, false);
  await handle.append((child) => missingPins(child.view, allPins(view.pins)), signal);
  await handle.conversation.updateRow((child) => ({ ...child, parentSessionKey: copied.key }), { signal });
}

export async function pinsOfParent(task: Task, parent: Address): Promise<Pin[]> {
  return allPins(buildView(liveBranch((await copyParent(task, parent))?.entries ?? [])).pins);
}

/** The parent as its own next message would find it. One that has not begun stands for its own parent. */
async function copyParent(task: Task, parent: Address): Promise<Copied | undefined> {
  const { runtime, signal } = task;
  const key = await storedKeyOf(runtime.storage, parent);
  return Handle.use(runtime.conversations, key, { mode: "shared", signal }, async (handle) => {
    // A turn may be running there, whose activity is only on the stored row.
    handle.conversation.distrustCache();
    const conversation = await handle.current(signal);
    const { row, log } = conversation;
    if (!log?.info) return parent.parent && copyParent(task, parent.parent);
    const expiry = expiryIn(runtime, conversation, parent.route?.channel ?? row?.deliveryContext?.channel);
    if (!expiry) return copyCurrent(runtime, key, row);
    return { key, entries: await entriesPast(task, conversation, expiry), from: log.name };
  });
}
