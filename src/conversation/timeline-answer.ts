import type { AssistantMessage } from "../transcript/message.js";
import { modelMessageOf } from "../transcript/model-message.js";
import { continued } from "../transcript/paused-answer.js";
import type { Timeline } from "./timeline.js";
import { byAge, entriesOf, type TimelineNode } from "./timeline-node.js";

/** Whether an answer that follows this node goes on with it. */
const isOpen = (timeline: Timeline, node: TimelineNode): boolean => node.isPaused && !timeline.retracted.has(node.id);

/** The paused parts that led up to an answer, oldest first. */
export async function partsBefore(timeline: Timeline, node: TimelineNode): Promise<TimelineNode[]> {
  if (node.role !== "assistant") return [];
  const parts = new Set([node]);
  for (const part of parts) {
    await timeline.readUntil(() => timeline.hasOriginal(timeline.messageBefore(part)?.id));
    const earlier = timeline.messageBefore(part);
    if (earlier && isOpen(timeline, earlier)) parts.add(earlier);
  }
  return [...parts].slice(1).reverse();
}

/** The answers that go on with a paused part, on whichever branch, oldest first. */
function continuationsOf(timeline: Timeline, node: TimelineNode): TimelineNode[] {
  if (!isOpen(timeline, node)) return [];
  return timeline
    .messagesAfter(node.id)
    .filter(({ role }) => role === "assistant")
    .sort(byAge);
}

/** All parts of the answer that this is one of. */
export async function allPartsOf(timeline: Timeline, node: TimelineNode): Promise<TimelineNode[]> {
  const [first = node] = await partsBefore(timeline, node);
  const parts = new Set([first]);
  for (const part of parts) for (const next of continuationsOf(timeline, part)) parts.add(next);
  return [...parts];
}

/** The part that an answer ends in: on the active branch if it is on that, and otherwise the newest. */
export function lastPartOf(timeline: Timeline, node: TimelineNode): TimelineNode {
  if (!node.isPaused) return node;
  const isActive = ({ id }: TimelineNode): boolean => timeline.indexOf(id) !== undefined;
  const parts = new Set([node]);
  for (const part of parts) {
    const next = continuationsOf(timeline, part).findLast((later) => isActive(later) === isActive(part));
    if (next) parts.add(next);
  }
  return [...parts].at(-1) ?? node;
}

/** A stored answer, with the paused parts that led up to it. */
export async function withPausedParts(
  timeline: Timeline,
  node: TimelineNode,
  answer: AssistantMessage,
): Promise<AssistantMessage> {
  const parts = (await entriesOf(await partsBefore(timeline, node))).map(modelMessageOf);
  return parts.reduceRight<AssistantMessage>(
    (whole, part) => (part?.role === "assistant" ? continued(part, whole) : whole),
    answer,
  );
}
