import { isPrepared } from "../../compaction/prepared.js";
import { missingPins } from "../../context/fork.js";
import { allPins, identityOf, type Pin } from "../../context/pins.js";
import { isUnfinished } from "../../context/progress.js";
import { withoutRecalled } from "../../context/recalled.js";
import { isSince, recentEntries } from "../../context/recent.js";
import { Slimmer } from "../../context/slim.js";
import { buildView, type View } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { Timeline } from "../../conversation/timeline.js";
import { entriesOf } from "../../conversation/timeline-node.js";
import { clocksOf, type Expiry, findExpiry, PAUSE_MS, resetPolicyOfRow } from "../../routing/reset-policy.js";
import { abortable } from "../../shared/abort.js";
import { keptByExpiry } from "../../store/carry-over.js";
import { parseSessionKey } from "../../store/parse-key.js";
import { pendingOf } from "../../store/pending.js";
import { liveBranch } from "../../transcript/branch-walk.js";
import { type Entry, entryFrom } from "../../transcript/entry.js";
import { chained } from "../../transcript/successor.js";
import { flushExpired } from "../compact/memory-flush.js";
import type { Runtime } from "../core/runtime.js";
import { surveyOf, type Task } from "../core/task.js";
import { resetSession } from "./reset.js";

const FIRST_READ_ENTRIES = 64;

/** A message that was received is answered in the session that holds it. */
export function owesAnswer(conversation: Conversation): boolean {
  return pendingOf(conversation.row).unanswered?.received === true && isUnfinished(conversation.view);
}

/** The expiry that a user's message on this channel would find. */
export function expiryIn(runtime: Runtime, conversation: Conversation, channel?: string): Expiry | undefined {
  const { key, row } = conversation;
  if (!row || owesAnswer(conversation)) return undefined;
  const now = runtime.now();
  const policy = resetPolicyOfRow(runtime.config.session, key, channel, row);
  const expiry = findExpiry(policy, clocksOf(row, now, conversation.log?.reader.header?.timestamp), now);
  return expiry && parseSessionKey(key).kind !== "cron" ? expiry : undefined;
}

/** Whether a pin that is in force has to be written again to be in the next session. */
export function wouldDropPin(runtime: Runtime, conversation: Conversation, pin: Pin): boolean {
  const expiry = expiryIn(runtime, conversation, conversation.row?.deliveryContext?.channel);
  if (expiry?.reason !== "idle") return false;
  return ![...conversation.view.pins.set].some(
    ([entry, other]) => identityOf(other) === identityOf(pin) && isSince(entry, expiry.at),
  );
}

/** Starts the next session, if this one has expired. After an idle expiry it has the `inherited` pins again. */
export async function expireSession(task: Task, channel: string | undefined, inherited: readonly Pin[]): Promise<void> {
  const { runtime, handle, signal } = task;
  let flushed: Promise<void> | undefined;
  await handle.write(async (conversation, lock) => {
    // A turn's own activity is on the stored row, and not on the one in memory.
    await conversation.reload();
    const expiry = expiryIn(runtime, conversation, channel);
    if (!expiry) return;
    const { reason, at } = expiry;
    const last = conversation.log?.view;
    const entries = await entriesPast(task, conversation, expiry, inherited);
    const isOpen = isUnfinished(buildView(liveBranch(entries)));
    await resetSession(runtime, conversation, lock, reason, {
      entries,
      fields: (row) => ({
        ...keptByExpiry(row, at, reason === "daily"),
        ...(isOpen && { unanswered: row.unanswered }),
      }),
    });
    if (last) flushed = flushExpired(task, last);
  }, signal);
  await abortable(Promise.resolve(flushed), signal);
}

/** What the session that follows an expiry begins with. */
export async function entriesPast(
  task: Task,
  conversation: Conversation,
  { reason, at }: Expiry,
  inherited: readonly Pin[] = [],
): Promise<Entry[]> {
  const view = conversation.log?.view ?? buildView([]);
  const now = task.runtime.now();
  // A heartbeat cannot put the daily reset off, but what it asked at 03:58 may be what is answered at 04:01.
  const time = reason === "daily" ? Math.min(at, now - PAUSE_MS + 1) : at;
  const [oldest] = view.branch;
  const source =
    view.compaction && oldest && isSince(oldest, time) ? await unsummarised(task, conversation, time) : view;
  const carried = withoutRecalled(source ? recentEntries(source, time, now) : view.branch, now);
  // Notes that were prepared cover what is older. Their entry keeps its place, since a request may refer to it.
  const recent = chained(carried.map((entry) => (source && isPrepared(entry) ? { ...entry, data: undefined } : entry)));
  const pins = missingPins(buildView(liveBranch(recent)), reason === "daily" ? allPins(view.pins) : inherited);
  return chained([...pins.map((draft) => entryFrom(draft, now)), ...recent]);
}

/**
 * A view of the originals back to `time`, for a summary that covers both sides of it. There is none if they would have
 * to be summarised again, or are gone: then that summary is the only way to keep them.
 */
async function unsummarised(task: Task, conversation: Conversation, time: number): Promise<View | undefined> {
  const timeline = await Timeline.of(conversation);
  for (let count = FIRST_READ_ENTRIES; ; count *= 2) {
    await timeline.readUntil(() => timeline.hasOriginal(timeline.path[count]?.id));
    const entries = await entriesOf(timeline.path.slice(0, count).reverse(), new Slimmer());
    const view = buildView(entries);
    const { tokens, budget } = surveyOf(task, { view: buildView(recentEntries(view, time, 0)) });
    if (tokens > budget.threshold) return undefined;
    const [oldest] = entries;
    if (oldest && !isSince(oldest, time)) return view;
    if (timeline.path.length <= count) return timeline.hasOriginal(oldest?.id) ? view : undefined;
  }
}
