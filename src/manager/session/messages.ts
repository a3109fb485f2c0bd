import { LRUCache } from "lru-cache";
import { progressOf } from "../../context/progress.js";
import type { Conversation } from "../../conversation/conversation.js";
import { Timeline } from "../../conversation/timeline.js";
import { lastPartOf, partsBefore, withPausedParts } from "../../conversation/timeline-answer.js";
import type { TimelineNode } from "../../conversation/timeline-node.js";
import { entriesOf } from "../../conversation/timeline-node.js";
import { isSilentToEvent } from "../../conversation/timeline-silence.js";
import { ThreadkeepError } from "../../shared/error.js";
import { memoByIdentity } from "../../shared/memo.js";
import { pendingOf } from "../../store/pending.js";
import type { AssistantMessage } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { continued } from "../../transcript/paused-answer.js";
import { withoutCompactions } from "../../transcript/shown-message.js";
import { isHandled, readArrivals } from "../core/arrival.js";
import type { Runtime } from "../core/runtime.js";
import type { ShownMessage } from "../core/session.js";
import type { Task } from "../core/task.js";

const CACHE_NODES = 100_000;

/** Paging back goes on where the last page ended. One that is too large for the cache takes all of it. */
const timelinesOf = memoByIdentity(
  (_: Runtime) =>
    new LRUCache<string, { version: string; timeline: Timeline }>({
      maxSize: CACHE_NODES,
      sizeCalculation: ({ timeline }) => Math.min(CACHE_NODES, timeline.size + 100),
    }),
);

/** Reads with the conversation's timeline, which is kept for the next page. */
export async function withTimeline<T>(
  { runtime, handle, signal }: Task,
  read: (timeline: Timeline, conversation: Conversation) => Promise<T>,
): Promise<T> {
  const conversation = await handle.current(signal);
  const { key, log } = conversation;
  const version = `${log?.name} ${log?.info?.version}`;
  const known = timelinesOf(runtime).get(key);
  const timeline = known?.version === version ? known.timeline : await Timeline.of(conversation);
  const result = await read(timeline, conversation);
  timelinesOf(runtime).set(key, { version, timeline });
  return result;
}

/** The last `limit` messages of the active branch, or those just before the message `before`, as `finish` makes them. */
export async function messagesPage<T>(
  task: Task,
  limit: number,
  before: string | undefined,
  finish: (page: ShownMessage[], timeline: Timeline) => Promise<T>,
): Promise<T> {
  const { runtime, handle } = task;
  const { storage } = runtime;
  // The inbox is read first: a message that leaves it meanwhile is then in the transcript.
  const arrivals = await readArrivals(
    storage,
    pendingOf(await storage.getRow(handle.key)).inbox.filter(({ command }) => !command),
  );
  return withTimeline(task, async (timeline, conversation) => {
    const { key, view } = conversation;
    const stored = new Set(arrivals.length > 0 ? view.branch.map(({ id }) => id) : []);
    const queued = arrivals.flatMap(({ id, message }) =>
      stored.has(id) || isHandled(conversation, message.idempotencyKey) !== undefined
        ? []
        : { id, message, versions: [id] },
    );
    const queuedBefore = before === undefined ? queued.length : queued.findIndex(({ id }) => id === before);
    const newest = queued.slice(Math.max(0, queuedBefore - limit), Math.max(0, queuedBefore));

    const nodes = await pageOfNodes(timeline, limit - newest.length, queuedBefore < 0 ? before : undefined);
    if (!nodes)
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `The active branch of ${key} has no message ${JSON.stringify(before)}.`,
      );

    return finish([...(await shownMessagesOf(timeline, nodes)), ...newest], timeline);
  });
}

/** An answer that the provider paused is one message, under the id of its last part. */
async function shownMessagesOf(timeline: Timeline, nodes: TimelineNode[]): Promise<ShownMessage[]> {
  const partsOf = new Map<TimelineNode, TimelineNode[]>();
  for (const node of nodes) partsOf.set(node, await partsBefore(timeline, node));
  const entries = await entriesOf([...nodes, ...[...partsOf.values()].flat()]);
  const stored = new Map(entries.map((entry) => [entry.id, entry.type === "message" ? entry.message : undefined]));
  return [...partsOf].flatMap(([node, parts]) => {
    const last = stored.get(node.id);
    if (!last) return [];
    const whole = parts
      .map(({ id }) => stored.get(id))
      .reduceRight<typeof last>(
        (rest, part) => (part?.role === "assistant" && rest.role === "assistant" ? continued(part, rest) : rest),
        last,
      );
    const versions = timeline
      .versionsOf(parts[0] ?? node)
      .map((first) => lastPartOf(timeline, first))
      .flatMap((other) => (isShown(timeline, other) ? other.id : []));
    return { id: node.id, message: withoutCompactions(whole), versions };
  });
}

const isShown = (timeline: Timeline, node: TimelineNode): boolean =>
  node.isVisible &&
  !timeline.retracted.has(node.id) &&
  !isSilentToEvent(timeline, node) &&
  lastPartOf(timeline, node) === node;

/** Oldest first, or `undefined` if `before` is not on the branch. */
async function pageOfNodes(
  timeline: Timeline,
  limit: number,
  before: string | undefined,
): Promise<TimelineNode[] | undefined> {
  const { path } = timeline;
  /** One more than the page, since all versions of its first message are stored after the message before it. */
  const collect = (): TimelineNode[] | undefined => {
    const start = before === undefined ? -1 : timeline.indexOf(before);
    if (start === undefined) return undefined;
    const nodes: TimelineNode[] = [];
    for (let at = start + 1; at < path.length && nodes.length <= limit; at++) {
      const node = path[at];
      if (node && isShown(timeline, node)) nodes.push(node);
    }
    return nodes;
  };
  const isEnough = (nodes: TimelineNode[] = []): boolean =>
    timeline.hasOriginal(nodes[limit]?.id) && nodes.every((node) => isSilentToEvent(timeline, node) !== undefined);
  await timeline.readUntil(() => path.length > limit && isEnough(collect()));
  return collect()?.slice(0, limit).reverse();
}

/** The stored answer to a message, in this session or the one before it. */
export async function storedAnswerTo(
  conversation: Conversation,
  messageId: string,
): Promise<AssistantMessage | undefined> {
  const current = await Timeline.of(conversation);
  const isInSession = progressOf(conversation.view).ids.has(messageId) || (await current.find(messageId));
  const timeline = isInSession ? current : await current.earlierSession();
  if (!timeline) return undefined;
  const asked = timeline.indexOf((await timeline.find(messageId))?.id) ?? 0;
  let isEvent = false;
  for (const node of timeline.path.slice(0, asked).reverse()) {
    if (node.isFinalAnswer && !isEvent) {
      const [entry] = timeline.retracted.has(node.id) ? [] : await entriesOf([node]);
      return entry && withPausedParts(timeline, node, modelMessageOf(entry) as AssistantMessage);
    }
    // The answer after a system event is to that event.
    if (node.isFinalAnswer || node.role === "user") isEvent = node.isEvent;
  }
  return undefined;
}
