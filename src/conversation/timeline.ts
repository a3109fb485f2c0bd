import { forkedEntry } from "../context/fork.js";
import type { Slimmer } from "../context/slim.js";
import { pacer } from "../shared/pacer.js";
import { Serial } from "../shared/serial.js";
import { fileNameOf } from "../shared/text.js";
import type { LogLine, Storage } from "../storage/storage.js";
import type { SessionEntry } from "../store/session-entry.js";
import { BranchWalk } from "../transcript/branch-walk.js";
import type { Entry } from "../transcript/entry.js";
import { LIVE_LOG, liveNameOf } from "../transcript/log-name.js";
import { retractionOf } from "../transcript/own-entries.js";
import { asEntry, parseRecord } from "../transcript/parse-line.js";
import { archiveBefore, isOwnParent, parentNameOf } from "./ancestry.js";
import type { Conversation } from "./conversation.js";
import type { Line, TimelineNode } from "./timeline-node.js";
import { byAge, entriesOf, mayBeCopy, nodeOf } from "./timeline-node.js";
import { TranscriptReader } from "./transcript-reader.js";

/** The transcript that is being read, and how far. */
interface Reading {
  reader: TranscriptReader;
  depth: number;
  before: number | undefined;
  /** Unset until a line is met that the branch has in common with the later transcripts. */
  walk: BranchWalk | undefined;
}

/**
 * The tree of a session's entries, across compactions and successors. It is read from the end, and only as far as a
 * question needs. It opens another key's part of a fork only after `includeInherited`.
 */
export class Timeline {
  /** The active branch, newest first. */
  readonly path: TimelineNode[] = [];
  /** The entries that were retracted, and whether the active branch says so. */
  readonly retracted = new Map<string, boolean>();
  /** The compactions that may repeat what was retracted. */
  readonly tainted = new Set<string>();
  private readonly nodes = new Map<string, TimelineNode>();
  private readonly indexes = new Map<string, number>();
  private readonly children = new Map<unknown, Set<TimelineNode>>();
  private readonly byMessageId = new Map<string, TimelineNode>();
  private readonly byUiId = new Map<string | undefined, Set<TimelineNode>>();
  private readonly opened = new Set<string>();
  private readonly reads = new Serial();
  private reading: Reading | undefined;
  private finished: Reading | undefined;
  /** The oldest of the key's own transcripts that has been read to its start. */
  private firstOwn: TranscriptReader | undefined;
  private includesInherited = false;
  /** The depth of the first transcript that is another key's. */
  private inheritedFrom = Infinity;

  private constructor(
    private readonly storage: Storage,
    private readonly owner: { key: string; row: SessionEntry | undefined },
  ) {}

  /** By default the conversation as it is. Given `from`, as it would be if it went on from there. */
  static async of(
    { env, key, row, usableLog }: Conversation,
    from?: { log: string; leaf?: string },
  ): Promise<Timeline> {
    const timeline = new Timeline(env.storage, { key, row });
    const reader = from ? await TranscriptReader.open(env.storage, from.log, () => {}) : usableLog?.reader;
    if (reader) timeline.reading = { reader, depth: 0, before: undefined, walk: timeline.newWalk(from?.leaf) };
    return timeline;
  }

  get size(): number {
    return this.nodes.size;
  }

  node(id: string | null | undefined): TimelineNode | undefined {
    return typeof id === "string" ? this.nodes.get(id) : undefined;
  }

  childrenOf(id: string | null): Iterable<TimelineNode> {
    return this.children.get(id) ?? [];
  }

  /** The messages and records of a UI message that have been read, on whichever branch. */
  ofUiMessage(id: string | undefined): TimelineNode[] {
    return [...(this.byUiId.get(id) ?? [])];
  }

  /** Those that have been read, on whichever branch. */
  summaries(): TimelineNode[] {
    return [...this.nodes.values()].filter(({ type }) => type === "compaction" || type === "branch_summary");
  }

  /** Its index in `path`, if it is on the active branch. */
  indexOf(id: string | undefined): number | undefined {
    return id === undefined ? undefined : this.indexes.get(id);
  }

  /** Whether an entry has been read in the transcript that it was first stored in. */
  hasOriginal(id: string | undefined): boolean {
    return this.node(id)?.mayBeCopy === false;
  }

  /** The entry with this id or else the newest with this message id, read far enough to know its versions. */
  async find(id: string, messageId: string = id): Promise<TimelineNode | undefined> {
    const named = (): TimelineNode | undefined => this.node(id) ?? this.byMessageId.get(messageId);
    await this.readUntil(() => this.hasOriginal(named()?.id));
    const node = named();
    if (node) await this.readUntil(() => this.hasOriginal(this.messageBefore(node)?.id));
    if (!node || node.id === id) return node;
    // An edit may have the id of the message that it replaced.
    return this.versionsOf(node).find((other) => other.messageId === messageId && this.indexes.has(other.id)) ?? node;
  }

  /** A message on every branch that has it and, given its message id, all else that was stored under that. */
  async copiesOf({ sourceId }: TimelineNode, messageId?: string): Promise<TimelineNode[]> {
    await this.readUntil(() => messageId === undefined && this.hasOriginal(sourceId));
    return [...this.nodes.values()].filter(
      (node) => node.sourceId === sourceId || (messageId !== undefined && node.messageId === messageId),
    );
  }

  /** The messages that follow the same message as this one, oldest first. */
  versionsOf(node: TimelineNode): TimelineNode[] {
    return [...new Set([node, ...this.messagesAfter(this.messageBefore(node)?.id ?? null)])].sort(byAge);
  }

  /** The next message on each branch that goes on from an entry. */
  messagesAfter(id: string | null): TimelineNode[] {
    const messages: TimelineNode[] = [];
    const below = new Set(this.childrenOf(id));
    for (const next of below) {
      if (next.role) messages.push(next);
      else for (const child of this.childrenOf(next.id)) below.add(child);
    }
    return messages;
  }

  /** Lets it read the originals of a summary that a fork began with. They serve only to make that summary again. */
  includeInherited(): Promise<void> {
    return this.reads.run(async () => {
      if (this.includesInherited) return;
      this.includesInherited = true;
      this.reading ??= this.finished && (await this.earlierThan(this.finished));
    });
  }

  /**
   * The session that a reset ended just before this one, unless that was before `since`. It knows what has been
   * retracted from then on.
   */
  async earlierSession(since: number = -Infinity): Promise<Timeline | undefined> {
    const { storage, owner } = this;
    await this.readUntil(() => false);
    const header = this.firstOwn?.header;
    const archive = Date.parse(header?.timestamp ?? "") < since ? undefined : await archiveBefore(storage, header);
    if (archive === undefined) return undefined;
    // It keeps its name if the reset was cut short, or a cron run still uses it.
    for (const name of [archive, liveNameOf(archive)].map(fileNameOf)) {
      if (this.opened.has(name) || !LIVE_LOG.test(liveNameOf(name)) || !(await storage.statLog(name))) continue;
      const reader = await TranscriptReader.open(storage, name, () => {});
      if ((reader.header?.threadkeep?.key ?? owner.key).toLowerCase() !== owner.key.toLowerCase()) return undefined;
      const earlier = new Timeline(storage, owner);
      earlier.reading = { reader, depth: 0, before: undefined, walk: earlier.newWalk(undefined) };
      for (const opened of this.opened) earlier.opened.add(opened);
      for (const id of this.retracted.keys()) earlier.retracted.set(id, true);
      return earlier;
    }
    return undefined;
  }

  /** The entries of these nodes, as this key has them or would have. */
  async entriesOf(nodes: readonly TimelineNode[], slimmer?: Slimmer): Promise<Entry[]> {
    const takesOver = this.owner.row?.forkedByHost === true;
    return (await entriesOf(nodes, slimmer)).map((entry) =>
      (this.node(entry.id)?.oldest.depth ?? 0) >= this.inheritedFrom ? forkedEntry(entry, takesOver) : entry,
    );
  }

  /** Reads on until `isEnough`, or to the very beginning. */
  readUntil(isEnough: () => boolean): Promise<void> {
    return this.reads.run(async () => {
      const pace = pacer(undefined);
      while (this.reading && !isEnough()) {
        const { reading } = this;
        for await (const batch of reading.reader.backward(reading.before)) {
          for (const line of batch) this.visit(reading, line);
          if (isEnough()) return;
          await pace();
        }
        // A gap is bridged by reading again from where it was met.
        reading.before = reading.walk?.done ? undefined : reading.walk?.reachedStart();
        if (reading.before === undefined) this.reading = await this.earlierThan(reading);
      }
    });
  }

  messageBefore(node: TimelineNode): TimelineNode | undefined {
    let parent = this.node(node.parentId);
    // A damaged file may hold a cycle.
    for (let steps = 0; parent && !parent.role; steps++)
      parent = steps < this.size ? this.node(parent.parentId) : undefined;
    return parent;
  }

  private visit(reading: Reading, { text, position }: LogLine): void {
    const { reader, depth, before: next } = reading;
    reading.before = position;
    const entry = asEntry(parseRecord(text), position);
    if (!entry) {
      reading.walk?.visitDamaged(text);
      return;
    }
    this.remember(entry, { reader, depth, position, next });
    const shared = reading.walk ? undefined : this.indexOf(entry.id);
    if (shared !== undefined) {
      // From here back the later transcript had only copies, and not of everything.
      for (const { id } of this.path.splice(shared)) this.indexes.delete(id);
      reading.walk = this.newWalk(entry.id);
    }
    if (!reading.walk?.done) reading.walk?.visit(entry, position);
  }

  private remember(entry: Entry, line: Line): void {
    let node = this.nodes.get(entry.id);
    if (node?.oldest.reader === line.reader) return;
    if (node) {
      this.children.get(node.parentId)?.delete(node);
      Object.assign(node, { parentId: entry.parentId, oldest: line, mayBeCopy: mayBeCopy(entry, line) });
    }
    node ??= nodeOf(entry, line);
    this.nodes.set(node.id, node);
    this.children.set(node.parentId, (this.children.get(node.parentId) ?? new Set()).add(node));
    if (node.messageId !== undefined && !this.byMessageId.has(node.messageId))
      this.byMessageId.set(node.messageId, node);
    if (node.uiId !== undefined) this.byUiId.set(node.uiId, (this.byUiId.get(node.uiId) ?? new Set()).add(node));
    const { ids = [], summaries = [] } = retractionOf(entry) ?? {};
    for (const id of ids) this.retracted.set(id, this.retracted.get(id) ?? false);
    for (const id of summaries) this.tainted.add(id);
  }

  private newWalk(leaf: string | undefined): BranchWalk {
    const keeps = (entry: Entry): boolean => {
      const node = this.node(entry.id);
      if (node && !this.indexes.has(node.id)) this.indexes.set(node.id, this.path.push(node) - 1);
      for (const id of retractionOf(entry)?.ids ?? []) this.retracted.set(id, true);
      return false;
    };
    return new BranchWalk({ leaf, stopsAt: ({ type }) => type === "reset", keeps });
  }

  private async earlierThan(finished: Reading): Promise<Reading | undefined> {
    const { reader: later, depth } = finished;
    this.finished = finished;
    if (depth < this.inheritedFrom) this.firstOwn = later;
    const {
      storage,
      owner: { key, row },
    } = this;
    this.opened.add(later.name);
    const name = parentNameOf(later.header)?.match(LIVE_LOG)?.[0];
    if (!row || name === undefined || this.opened.has(name) || this.path.some(({ type }) => type === "reset"))
      return undefined;
    const reader = await TranscriptReader.open(storage, name, () => {});
    const isOwn = await isOwnParent(storage, { key, row }, later.header, reader);
    if (!isOwn) {
      const beganWithSummary = this.summaries().some(({ type, mayBeCopy }) => type === "compaction" && mayBeCopy);
      if (!this.includesInherited || !row.forkedFromParent || !beganWithSummary) return undefined;
      this.inheritedFrom = Math.min(this.inheritedFrom, depth + 1);
    }
    return { reader, depth: depth + 1, before: undefined, walk: undefined };
  }
}
