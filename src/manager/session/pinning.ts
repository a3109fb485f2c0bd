import { allPins, identityOf, type Pin, pinDraft, unpinDraft } from "../../context/pins.js";
import { pinCounterOf } from "../../context/survey.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { TranscriptLog } from "../../conversation/transcript-log.js";
import { ThreadkeepError } from "../../shared/error.js";
import { sumOf } from "../../shared/numbers.js";
import { surveyOf, type Task } from "../core/task.js";
import { wouldDropPin } from "../lifecycle/expiry.js";

/** What it takes to judge one more pin. It is carried from pin to pin, so that a run of them needs one view in all. */
interface PinLedger {
  /** Of the transcript that it describes. */
  version: string | undefined;
  tip: string | null | undefined;
  model: string;
  pins: Map<string, Pin>;
  /** In the counter's tokens. */
  counted: number;
  ratio: number;
}

const ledgers = new WeakMap<TranscriptLog, PinLedger>();

function ledgerOf(task: Task, conversation: Conversation): PinLedger {
  const { usableLog: log } = conversation;
  const known = log && ledgers.get(log);
  if (known && known.version === log.info?.version && known.model === task.model.id) return known;
  const pins = allPins(conversation.view.pins);
  return {
    version: log?.info?.version,
    tip: log?.tip,
    model: task.model.id,
    pins: new Map(pins.map((pin) => [identityOf(pin), pin])),
    counted: sumOf(pins, pinCounterOf(task.runtime.sizer)),
    ratio: surveyOf(task, conversation).calibration.whole,
  };
}

/** Pinning what is pinned already writes nothing, so a host can state its task's state at every step. */
export async function setPin(task: Task, pin: Pin): Promise<void> {
  const { runtime, handle } = task;
  const count = pinCounterOf(runtime.sizer);
  let next: PinLedger | undefined;
  const [entry] = await handle.append((conversation) => {
    const ledger = ledgerOf(task, conversation);
    const replaced = ledger.pins.get(identityOf(pin));
    if (replaced?.text === pin.text && !wouldDropPin(runtime, conversation, pin)) return [];
    next = { ...ledger, counted: ledger.counted + count(pin) - (replaced ? count(replaced) : 0) };
    const tokens = Math.ceil(next.counted * next.ratio);
    const { limit } = runtime.models.budgetOf(task.model);
    if (tokens < limit) return [pinDraft(pin)];
    throw new ThreadkeepError(
      "LIMIT_EXCEEDED",
      `The pins would take about ${tokens} tokens, and a request has room for ${limit}. Shorten this one, or unpin others.`,
    );
  }, task.signal);
  const { log } = handle.conversation;
  // Any other write, just before the pin or since, may have changed the pins.
  if (!next || !entry || !log || entry.parentId !== next.tip || log.tip !== entry.id) return;
  next.pins.set(identityOf(pin), pin);
  ledgers.set(log, { ...next, version: log.info?.version, tip: entry.id });
}

export async function removePin({ handle, signal }: Task, nameOrText: string): Promise<boolean> {
  const removed = await handle.append(
    ({ view }) =>
      allPins(view.pins)
        .filter(({ name, text }) => (name ?? text) === nameOrText)
        .map(unpinDraft),
    signal,
  );
  return removed.length > 0;
}
