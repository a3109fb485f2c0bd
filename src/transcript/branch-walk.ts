import { type Entry, isBoundary, isUnknownType } from "./entry.js";

/** The entry that comes next on the way to the root, when it is not simply whatever was the leaf at that point. */
interface Sought {
  id: string | null;
  /** The position of the record that asked for it. */
  from: number;
  /** A parent that was the append cursor stands for the leaf. Only the record just before can tell. */
  mayBeCursor: boolean;
  /** A `leaf` record with a missing target is ignored; a missing parent is damage. */
  isParent: boolean;
}

export interface WalkOptions {
  /** The entry to start from, if not the active leaf. */
  leaf?: string;
  /** The walk ends at the first kept entry of the newest compaction that this accepts. By default any will do. */
  stopsAt?: (boundary: Entry) => boolean;
  /** Which entries of the branch to hold on to. It is asked newest first. */
  keeps?: (entry: Entry) => boolean;
}

const FROM_THE_END = Infinity;

const idOrNull = (value: unknown): string | null => (typeof value === "string" ? value : null);

const movesCursor = (entry: Entry): boolean => !isUnknownType(entry) || entry.parentId !== undefined;

function cursorAfter(entry: Entry): string | null {
  if (entry.type !== "leaf") return entry.id;
  return idOrNull("appendParentId" in entry ? entry.appendParentId : entry.targetId);
}

/**
 * Finds the active branch from a transcript's entries, given last to first, and says when it has seen enough.
 * It keeps only what is on the branch and only ever moves towards the start, so cycles cannot trap it.
 */
export class BranchWalk {
  done = false;
  /** Parents that were missing. The branch goes on with the entry stored before each gap. */
  readonly gaps: string[] = [];
  /** The last compaction names a first kept entry that is not on the branch. */
  lacksKeptEntry = false;
  private readonly taken: Entry[] = [];
  private sought: Sought | undefined;
  /** The lengths are those of `taken` at the compaction, and at the nearest gap before it. */
  private boundary: { keptId: unknown; length: number; lengthAtGap?: number } | undefined;
  private isHolding = true;
  /** The ids that passed entries refer to and that have not turned up yet, each with where it was first asked for. */
  private awaited = new Map<string, number>();
  /** What was still awaited when a search reached the start, so that further gaps need no search. */
  private missing: Map<string, number> | undefined;

  constructor(private readonly options: WalkOptions = {}) {
    if (options.leaf !== undefined) this.seek(options.leaf, FROM_THE_END, { isParent: false, mayBeCursor: false });
  }

  /** The entry that was last found to be on the branch. */
  get lastTaken(): Entry | undefined {
    return this.taken.at(-1);
  }

  /** Holds this in place of the entry that was last taken. */
  replaceLast(entry: Entry): void {
    this.taken[this.taken.length - 1] = entry;
  }

  /** The branch, oldest first. */
  get branch(): Entry[] {
    return this.taken.toReversed();
  }

  /** How many entries it holds from before the compaction, on the way to its first kept entry. */
  get heldInKeptRange(): number {
    return this.boundary ? this.taken.length - this.boundary.length : 0;
  }

  /** After `stopHolding`, the first kept entry did turn up. Only another walk can give the branch. */
  get isIncomplete(): boolean {
    return !this.isHolding && !this.lacksKeptEntry;
  }

  /** Goes on looking for the first kept entry, without keeping what may be the whole history. */
  stopHolding(): void {
    this.isHolding = false;
  }

  visit(entry: Entry, position: number): void {
    if (this.sought?.mayBeCursor && movesCursor(entry)) {
      this.sought.mayBeCursor = false;
      if (cursorAfter(entry) === this.sought.id) this.sought = undefined;
    }
    if (this.sought?.id && this.sought.from <= (this.missing?.get(this.sought.id) ?? -1)) this.bridge();
    if (this.done || this.sought?.id === null) {
      this.finish();
      return;
    }
    this.replaceKeptLink(entry);
    if (this.done) return;
    const named = this.sought?.id === entry.id;
    if (this.sought && !named) this.pass(entry, position);
    else if (entry.type === "leaf") this.seek(entry.targetId, position, { isParent: false, mayBeCursor: false });
    else if (!isUnknownType(entry) && (named || entry.appendMode !== "side")) this.take(entry, position);
    else {
      this.pass(entry, position);
      if (named) this.seekParent(entry, position);
    }
  }

  /** A line that would not parse. If it was plainly the entry sought, there is no need to search further. */
  visitDamaged(text: string): void {
    if (this.sought?.id && text.includes(`"id":${JSON.stringify(this.sought.id)}`)) this.bridge();
  }

  /** Call when the entries run out. If one was missing, gives the position before which to read again. */
  reachedStart(): number | undefined {
    // A walk whose starting entry is missing has nothing to bridge to.
    if (!this.sought?.id || this.sought.from === FROM_THE_END) {
      this.finish();
      return undefined;
    }
    const { from } = this.sought;
    this.missing ??= this.awaited;
    this.awaited = new Map();
    this.bridge();
    return from;
  }

  private take(entry: Entry, position: number): void {
    if (this.isHolding && (this.options.keeps?.(entry) ?? true)) this.taken.push(entry);
    if (this.boundary) {
      this.done = entry.id === this.boundary.keptId;
    } else if (isBoundary(entry) && (this.options.stopsAt?.(entry) ?? true)) {
      const keptId = "firstKeptEntryId" in entry ? entry.firstKeptEntryId : undefined;
      this.boundary = { keptId, length: this.taken.length };
      this.done = typeof keptId !== "string" || keptId === entry.id;
    }
    this.seekParent(entry, position);
  }

  private seekParent(entry: Entry, position: number): void {
    if (entry.parentId === undefined) this.sought = undefined;
    else this.seek(entry.parentId, position, { isParent: true, mayBeCursor: entry.appendMode !== "side" });
  }

  private pass(entry: Entry, position: number): void {
    if (this.missing) return;
    this.awaited.delete(entry.id);
    const wanted = entry.type === "leaf" ? entry.targetId : entry.parentId;
    if (typeof wanted === "string" && !this.awaited.has(wanted)) this.awaited.set(wanted, position);
  }

  /** When the first kept entry is only a link, its nearest ancestor stands in. With none, all after it is kept. */
  private replaceKeptLink(entry: Entry): void {
    if (entry.id !== this.boundary?.keptId || (entry.type !== "leaf" && !isUnknownType(entry))) return;
    this.boundary.keptId = entry.type === "leaf" ? entry.targetId : entry.parentId;
    this.done = typeof this.boundary.keptId !== "string";
  }

  private seek(id: unknown, from: number, how: Pick<Sought, "isParent" | "mayBeCursor">): void {
    this.sought = { id: idOrNull(id), from, isParent: how.isParent, mayBeCursor: how.mayBeCursor };
    if (this.awaited.size > 0) this.awaited.clear();
  }

  private bridge(): void {
    if (this.sought?.id && this.sought.isParent) {
      this.gaps.push(this.sought.id);
      this.done = this.sought.id === this.boundary?.keptId;
      if (this.boundary && this.isHolding) this.boundary.lengthAtGap ??= this.taken.length;
    }
    this.sought = undefined;
  }

  /** A first kept entry that never turned up was lost in a gap. If there was no gap, nothing is kept. */
  private finish(): void {
    if (!this.done && this.boundary) {
      this.taken.length = this.boundary.lengthAtGap ?? this.boundary.length;
      this.lacksKeptEntry = true;
    }
    this.done = true;
  }
}

/** The entries that make up the context: the active branch, from the last compaction's first kept entry on. */
export function liveBranch(entries: readonly Entry[]): Entry[] {
  const walk = new BranchWalk();
  for (let before: number | undefined = entries.length; before !== undefined && !walk.done; ) {
    const entry: Entry | undefined = entries[--before];
    if (entry) walk.visit(entry, before);
    else before = walk.reachedStart();
  }
  return walk.branch;
}
