import { missingPins } from "../../context/fork.js";
import { allPins, type Pin, pinDraft } from "../../context/pins.js";
import { buildView } from "../../context/view.js";
import { Handle } from "../../conversation/handle.js";
import type { Address } from "../../routing/target.js";
import { hasCode } from "../../shared/error.js";
import { inheritedModel, keptByReset } from "../../store/carry-over.js";
import { liveBranch } from "../../transcript/branch-walk.js";
import { entryFrom } from "../../transcript/entry.js";
import { isHostData } from "../../transcript/host-entry.js";
import { chained } from "../../transcript/successor.js";
import { noteDescent } from "../core/descent.js";
import { storedKeyOf } from "../core/stored-key.js";
import { surveyOf, type Task } from "../core/task.js";
import { type Copied, copyCurrent, forkInto } from "./copying.js";
import { entriesPast, expiryIn } from "./expiry.js";
import type { Kept } from "./reset.js";

const MOST_FORKED_TOKENS = 100_000;

/** A child that has a context of its own, or that a copy would leave no room to work, gets the pins alone. */
export async function startFromParent(task: Task, parent: Address): Promise<void> {
  const { runtime, handle, signal } = task;
  await noteDescent(runtime, handle, parent);
  const copied = await copyParent(task, parent);
  if (!copied) return;
  const view = buildView(liveBranch(copied.entries));
  const { tokens, budget } = surveyOf(task, { view });
  const { log } = handle.conversation;
  // An empty transcript is what a reset leaves, and that asked for a clean start.
  const isUntouched = !log?.info || (log.branch.length > 0 && log.branch.every(isHostData));
  if (isUntouched && tokens <= Math.min(MOST_FORKED_TOKENS, budget.threshold)) return forkInto(task, copied, false);
  await handle.append((child) => missingPins(child.view, allPins(view.pins)), signal);
  const row = await runtime.storage.getRow(copied.key);
  await handle.conversation.updateRow(
    (child) => ({ ...child, ...inheritedModel(row, child), parentSessionKey: copied.key }),
    { signal },
  );
  await handle.write((conversation) => conversation.reload(), signal);
}

/** The pins that each new session of a child begins with. Where it is named by its key, the row knows its parent. */
export async function pinsOfParent(task: Task, address: Address): Promise<Pin[]> {
  const { runtime, handle } = task;
  const row = await runtime.storage.getRow(handle.key);
  const key = row?.forkedByHost ? undefined : row?.parentSessionKey;
  try {
    const parent = address.parent ?? (typeof key === "string" ? runtime.addressOf({ key }) : undefined);
    const copied = parent && (await copyParent(task, parent));
    return allPins(buildView(liveBranch(copied?.entries ?? [])).pins);
  } catch (error) {
    // A reset is the way out of a damaged session, so it must not depend on the parent being sound.
    if (hasCode(error, "TRANSCRIPT_VERSION") || hasCode(error, "UNSAFE_ID") || hasCode(error, "INVALID_TARGET"))
      return [];
    throw error;
  }
}

/** What a manual reset keeps. Call it outside a write, since it reads the parent. */
export async function keptByManualReset(task: Task, address: Address): Promise<Kept> {
  const pins = await pinsOfParent(task, address);
  return { entries: chained(pins.map((pin) => entryFrom(pinDraft(pin), task.runtime.now()))), fields: keptByReset };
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
