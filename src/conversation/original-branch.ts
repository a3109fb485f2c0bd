import type { Entry } from "../transcript/entry.js";
import type { Timeline } from "./timeline.js";
import type { TimelineNode } from "./timeline-node.js";
import { entriesOf } from "./timeline-node.js";

/**
 * The active branch from its newest summary that can be built on: one that is no stopgap, and repeats nothing that was
 * retracted. The later summaries are left blank, so a view of it shows the messages that they stood for.
 */
export async function originalBranch(timeline: Timeline): Promise<Entry[]> {
  const { path, tainted } = timeline;
  const isSound = ({ type, id, isProvisional }: TimelineNode): boolean =>
    type === "compaction" && !isProvisional && !tainted.has(id);
  await timeline.readUntil(() => timeline.indexOf(path.find(isSound)?.keptFrom) !== undefined);

  const startOf = ({ id, keptFrom }: TimelineNode): number => timeline.indexOf(keptFrom) ?? timeline.indexOf(id) ?? 0;
  const firstMessage = path.findLastIndex(({ role }) => role);
  // A fork has nothing but its parent's summary of what went before.
  const base =
    path.find(isSound) ?? path.findLast((node) => node.type === "compaction" && startOf(node) >= firstMessage);
  const entries = await entriesOf(path.slice(0, base ? startOf(base) + 1 : undefined).reverse());
  return entries.map((entry) =>
    entry.type === "compaction" && entry.id !== base?.id
      ? { type: "custom", customType: "", id: entry.id, timestamp: entry.timestamp }
      : entry,
  );
}
