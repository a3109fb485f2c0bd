import type { SilenceOptions } from "../context/silence.js";
import type { Timeline } from "./timeline.js";
import type { TimelineNode } from "./timeline-node.js";

/** How an answer is judged, by the message that it is to. `undefined` if that is not known, or has yet to be read. */
function silenceOfAnswer(timeline: Timeline, answer: TimelineNode): SilenceOptions | undefined {
  let node = timeline.node(answer.parentId);
  // A damaged file may hold a cycle.
  for (let steps = 0; node && steps < timeline.size; steps++) {
    if (node.asks) return node.asks;
    if (node.isFinalAnswer || node.parentId === null) return {};
    node = timeline.node(node.parentId);
  }
  return undefined;
}

/** Whether an answer is silent because of what it is to, or `undefined` until that has been read. */
export function isSilentToEvent(timeline: Timeline, node: TimelineNode): boolean | undefined {
  if (node.silentUnder.length === 0) return false;
  const silence = silenceOfAnswer(timeline, node);
  return silence && node.silentUnder.includes(silence);
}
