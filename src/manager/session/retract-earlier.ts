import type { Timeline } from "../../conversation/timeline.js";
import { byAge, type TimelineNode } from "../../conversation/timeline-node.js";

/** What an ended session has of a message. */
export interface Earlier {
  session: Timeline;
  nodes: TimelineNode[];
  /** The summaries that may repeat it, there and in the sessions since. */
  repeating: string[];
}

/** Looks in the key's ended sessions, newest first, as far back as those that were still going at `since`. */
export async function findEarlier(
  timeline: Timeline,
  names: ReadonlyArray<{ id: string; messageId?: string }>,
  since?: number,
): Promise<Earlier | undefined> {
  const summariesSince: string[][] = [];
  for (let session = await timeline.earlierSession(since); session; session = await session.earlierSession(since)) {
    const nodes: TimelineNode[] = [];
    for (const { id, messageId } of names) {
      const node = await session.find(id, messageId);
      if (node?.role) nodes.push(node);
    }
    const summaries = session.summaries();
    const [oldest] = nodes.toSorted(byAge);
    if (!oldest) {
      summariesSince.unshift(summaries.map(({ id }) => id));
      continue;
    }
    const repeating = new Set(summaries.filter((node) => byAge(oldest, node) < 0).map(({ id }) => id));
    // A session may begin with the last one's summary, under the same id, and then builds on it.
    for (const ids of summariesSince) if (ids.some((id) => repeating.has(id))) for (const id of ids) repeating.add(id);
    return { session, nodes, repeating: [...repeating] };
  }
  return undefined;
}
