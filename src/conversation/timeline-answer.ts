import { type AssistantMessage, isPaused } from "../transcript/message.js";
import { modelMessageOf } from "../transcript/model-message.js";
import { continued } from "../transcript/paused-answer.js";
import type { Timeline } from "./timeline.js";
import { entriesOf, type TimelineNode } from "./timeline-node.js";

/** A stored answer, with the paused parts that led up to it. */
export async function withPausedParts(
  timeline: Timeline,
  node: TimelineNode,
  answer: AssistantMessage,
): Promise<AssistantMessage> {
  return (await pausedBefore(timeline, node)).reduce((whole, { part }) => continued(part, whole), answer);
}

/** The paused parts that lead up to a node of the active branch, newest first. */
export async function pausedBefore(
  timeline: Timeline,
  node: TimelineNode,
): Promise<Array<{ id: string; part: AssistantMessage }>> {
  const parts: Array<{ id: string; part: AssistantMessage }> = [];
  if (!timeline.path.includes(node)) return parts;
  for (let at = timeline.path.indexOf(node) + 1; ; at++) {
    await timeline.readUntil(() => at < timeline.path.length);
    const earlier = timeline.path[at];
    if (earlier && earlier.role === undefined) continue;
    if (earlier?.role !== "assistant" || timeline.retracted.has(earlier.id)) break;
    const [entry] = await entriesOf([earlier]);
    const part = entry && modelMessageOf(entry);
    if (part?.role !== "assistant" || !isPaused(part)) break;
    parts.push({ id: earlier.id, part });
  }
  return parts;
}

/** The other parts of the answer that a node is one part of. */
export async function otherPartsOf(timeline: Timeline, node: TimelineNode): Promise<string[]> {
  const ids = (await pausedBefore(timeline, node)).map(({ id }) => id);
  let last = node;
  for (const later of timeline.path.slice(0, Math.max(0, timeline.path.indexOf(node))).reverse()) {
    if (later.role === undefined) continue;
    if (later.role !== "assistant" || (await pausedBefore(timeline, later))[0]?.id !== last.id) break;
    ids.push(later.id);
    last = later;
  }
  return ids;
}
