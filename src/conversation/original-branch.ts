import { carriedBy, detailsFor, NOTHING_CARRIED } from "../context/carried.js";
import { Slimmer } from "../context/slim.js";
import type { CompactionEntry, Entry } from "../transcript/entry.js";
import { type Retraction, retractionOf } from "../transcript/own-entries.js";
import type { Timeline } from "./timeline.js";
import type { TimelineNode } from "./timeline-node.js";

/**
 * The active branch from its newest summary that can be built on: one that is no stopgap, and repeats nothing that was
 * retracted. The later summaries are left blank, so a view of it shows the messages that they stood for. `pending` is a
 * retraction that is about to be written. Files that are out of view have their bytes only `withFiles`.
 */
export async function originalBranch(
  timeline: Timeline,
  pending?: Retraction,
  withFiles: boolean = false,
): Promise<Entry[]> {
  const { path, tainted } = timeline;
  const isSound = ({ type, id, isProvisional }: TimelineNode): boolean =>
    type === "compaction" && !isProvisional && !tainted.has(id);
  await timeline.includeInherited();
  await timeline.readUntil(() => timeline.indexOf(path.find(isSound)?.keptFrom) !== undefined);

  const startOf = ({ id, keptFrom }: TimelineNode): number => timeline.indexOf(keptFrom) ?? timeline.indexOf(id) ?? 0;
  const firstMessage = path.findLastIndex(({ role }) => role);
  // Where a fork's parent is gone, there is nothing but a summary of what went before.
  const openings = path.filter((node) => node.type === "compaction" && startOf(node) >= firstMessage);
  const sound = path.find(isSound);
  const oldest = sound ?? openings.at(-1);
  const entries = await timeline.entriesOf(
    path.slice(0, oldest ? startOf(oldest) + 1 : undefined).reverse(),
    withFiles ? undefined : new Slimmer(true),
  );
  // One that may repeat a message from that lost past is no use. The stopgap just before the record is free of it.
  const reachesLost = (retraction: Retraction | undefined): boolean =>
    retraction !== undefined && retraction.summaries.length > 0 && retraction.ids.some((id) => !timeline.node(id));
  const lostAt = timeline.indexOf(entries.findLast((entry) => reachesLost(retractionOf(entry)))?.id) ?? Infinity;
  const usable = reachesLost(pending) ? [] : openings.filter(({ id }) => (timeline.indexOf(id) ?? 0) <= lostAt + 1);
  const base = sound ?? usable.at(-1);
  return entries.map((entry) => {
    if (entry.type !== "compaction" || entry.id === base?.id) return entry;
    return !base && entry.id === oldest?.id
      ? withPinsAlone(entry)
      : { type: "custom", customType: "", id: entry.id, timestamp: entry.timestamp };
  });
}

function withPinsAlone(entry: CompactionEntry): CompactionEntry {
  return { ...entry, summary: "", details: detailsFor({ ...NOTHING_CARRIED, pins: carriedBy(entry).pins }) };
}
