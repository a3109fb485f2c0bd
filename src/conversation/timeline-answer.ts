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
  let whole = answer;
  for (let at = timeline.path.indexOf(node) + 1; ; at++) {
    await timeline.readUntil(() => at < timeline.path.length);
    const earlier = timeline.path[at];
    if (earlier && earlier.role === undefined) continue;
    if (earlier?.role !== "assistant" || timeline.retracted.has(earlier.id)) return whole;
    const [entry] = await entriesOf([earlier]);
    const part = entry && modelMessageOf(entry);
    if (part?.role !== "assistant" || !isPaused(part)) return whole;
    whole = continued(part, whole);
  }
}
