import { handledIdsIn, progressOf } from "../../context/progress.js";
import { buildView, type Item } from "../../context/view.js";
import { Timeline } from "../../conversation/timeline.js";
import { partsBefore } from "../../conversation/timeline-answer.js";
import { entriesOf, sourceIdOf, type TimelineNode } from "../../conversation/timeline-node.js";
import { storedMessageId } from "../../routing/message-id.js";
import type { Address } from "../../routing/target.js";
import { ThreadkeepError } from "../../shared/error.js";
import { withHandledIds } from "../../store/handled-ids.js";
import type { UserMessage } from "../../transcript/message.js";
import type { Task } from "../core/task.js";
import { branchFrom } from "../session/branching.js";
import { noSuchMessage } from "../session/retract.js";

/** Goes back to just before a message or, for a fresh answer to a user's own message, to just after it. */
export async function goBack(task: Task, address: Address, id: string, edit: UserMessage | undefined): Promise<void> {
  const { handle, signal } = task;
  const conversation = await handle.current(signal);
  const timeline = await Timeline.of(conversation);
  const named = await timeline.find(id, storedMessageId(address, conversation.row, id));
  if (!named?.role || timeline.retracted.has(named.id)) throw noSuchMessage(handle.key, id);
  if (named.role === "toolResult") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `${JSON.stringify(id)} is a tool's result, and going back to just before it would leave its call without one. Replace the answer that made the call.`,
    );
  }

  const [node = named] = await partsBefore(timeline, named);
  const before = progressOf(conversation.view);
  const waiting = conversation.view.carried.unanswered?.user ? await waitingSince(timeline, node) : before.waiting;
  const staysAnswerable = !edit && node.role !== "assistant";
  await branchFrom(task, staysAnswerable ? node.id : (timeline.node(node.parentId)?.id ?? null));

  // What was received later and never answered comes along, and what was answered must not pass for new if it comes again.
  const kept = new Set([node.sourceId, ...conversation.view.branch.map(sourceIdOf)]);
  const carried = waiting.filter(({ entry }) => entry.threadkeep?.received && !kept.has(sourceIdOf(entry)));
  await handle.append(
    () =>
      carried.flatMap(({ entry }) =>
        entry.type === "message"
          ? { type: "message", message: entry.message, threadkeep: { received: true, copyOf: sourceIdOf(entry) } }
          : [],
      ),
    signal,
  );
  const { ids } = progressOf(conversation.view);
  const left = handledIdsIn(before).filter((handled) => !ids.has(handled) && handled !== edit?.idempotencyKey);
  if (left.length > 0) await conversation.noteOnRow((row) => withHandledIds(row, left));
}

/** The unanswered messages that going back to a node would leave behind, though a summary stands for them. */
async function waitingSince(timeline: Timeline, node: TimelineNode): Promise<Item[]> {
  const line = new Set([node]);
  for (const { id, parentId } of line) {
    await timeline.readUntil(() => typeof parentId !== "string" || timeline.hasOriginal(parentId));
    const parent = timeline.indexOf(id) === undefined && timeline.node(parentId);
    if (parent) line.add(parent);
  }
  const left = timeline.path.slice(0, timeline.indexOf([...line].at(-1)?.id));
  return progressOf(buildView(await entriesOf(left.filter(({ type }) => type !== "compaction").reverse()))).waiting;
}
