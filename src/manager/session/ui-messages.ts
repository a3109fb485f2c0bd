import type { Timeline } from "../../conversation/timeline.js";
import { byAge, entriesOf, type TimelineNode } from "../../conversation/timeline-node.js";
import type { UiReader, UiSource } from "../../transcript/ui-record.js";
import type { Task } from "../core/task.js";
import { messagesPage, withTimeline } from "./messages.js";

/** A page of `messages`, with each one's record and the ends of its versions. */
export async function uiPage(task: Task, limit: number, before: string | undefined): Promise<UiSource[]> {
  const first = before === undefined ? undefined : await withTimeline(task, (timeline) => locate(timeline, before));
  return messagesPage(task, limit, first?.id ?? before, async (page, timeline) => {
    const recordOf = (id: string): TimelineNode | undefined =>
      timeline
        .ofUiMessage(timeline.node(id)?.uiId)
        .filter(({ type }) => type === "custom")
        .sort(byAge)
        .at(-1);
    const records = await entriesOf([...new Set(page.flatMap(({ id }) => recordOf(id) ?? []))]);
    const data = new Map(records.map((entry) => [entry.id, entry.type === "custom" ? entry.data : undefined]));
    return page.map(({ id, message, versions }) => ({
      id,
      message,
      record: data.get(recordOf(id)?.id ?? ""),
      ...(versions.length > 1 && {
        versions: { ids: versions.map((version) => endOf(timeline, version)), current: versions.indexOf(id) },
      }),
    }));
  });
}

export function findUiMessages(task: Task, ids: readonly string[]): ReturnType<UiReader["find"]> {
  return withTimeline(task, async (timeline) => {
    const nodes = new Map<string, TimelineNode>();
    for (const id of ids) {
      const node = await locate(timeline, id);
      if (node) nodes.set(id, node);
    }
    const entries = new Map((await entriesOf([...nodes.values()])).map((entry) => [entry.id, entry]));
    return new Map(
      [...nodes].flatMap(([name, { id }]) => {
        const entry = entries.get(id);
        if (entry?.type !== "message") return [];
        return [[name, { id, message: entry.message, isRetracted: timeline.retracted.has(id) }] as const];
      }),
    );
  });
}

/** The first entry of a UI message. An edit has the id of what it replaced, so the active branch goes first. */
async function locate(timeline: Timeline, id: string): Promise<TimelineNode | undefined> {
  const named = (): TimelineNode[] =>
    [timeline.node(id) ?? [], timeline.ofUiMessage(id)].flat().filter(({ role }) => role !== undefined);
  const first = (): TimelineNode | undefined =>
    named()
      .filter((node) => timeline.indexOf(node.id) !== undefined)
      .sort(byAge)[0];
  await timeline.readUntil(() => {
    const node = first();
    const earlier = node && timeline.messageBefore(node);
    return earlier !== undefined && earlier.role !== "toolResult" && timeline.hasOriginal(earlier.id);
  });
  return first() ?? named().sort(byAge).at(-1);
}

/** Where the conversation stood when it last went on from this entry. */
function endOf(timeline: Timeline, id: string): string {
  if (timeline.indexOf(id) !== undefined) return timeline.path[0]?.id ?? id;
  const below = new Set(timeline.childrenOf(id));
  for (const node of below) for (const child of timeline.childrenOf(node.id)) below.add(child);
  return [...below].sort(byAge).at(-1)?.id ?? id;
}
