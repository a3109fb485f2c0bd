import { Slimmer } from "../context/slim.js";
import type { LogLine } from "../storage/storage.js";
import { BranchWalk, type WalkOptions } from "../transcript/branch-walk.js";
import type { Entry } from "../transcript/entry.js";
import { omissionOf } from "../transcript/omission.js";
import { asEntry, asHeader, hasUnknownRole, parseRecord } from "../transcript/parse-line.js";

export interface BranchOptions extends WalkOptions {
  /** Leaves out the heavy content that is out of view, so that the reading is bounded in memory. */
  slim?: boolean;
}

/** Feeds a transcript's lines to a walk, last to first, and notes what it meets on the way. */
export class BranchScan {
  readonly walk: BranchWalk;
  /** The positions of the lines that could not be read. */
  readonly damaged: number[] = [];
  /** Some message that was read has an unknown role. */
  hasUnplaced = false;
  lastStored: Entry | undefined;
  /** Roughly the length of the lines that the walk took. */
  chars = 0;
  private readonly slimmer: Slimmer | undefined;
  private earliest = Infinity;

  constructor(
    private readonly log: string,
    options: BranchOptions,
    /** How many more characters the walk may hold from before a compaction. */
    private allowance: number,
  ) {
    this.walk = new BranchWalk(options);
    this.slimmer = options.slim ? new Slimmer() : undefined;
  }

  /** Reads a line, and tells whether the walk has seen enough. */
  read({ text, position }: LogLine): boolean {
    const { walk } = this;
    // A search for a missing entry reads lines that are read again once the gap is bridged.
    const isNew = position < this.earliest;
    if (isNew) this.earliest = position;
    const record = parseRecord(text);
    const entry = asEntry(record, position);
    const held = walk.heldInKeptRange;
    this.lastStored ??= entry;
    if (entry) walk.visit(entry, position);
    else if (!asHeader(record)) {
      if (isNew) this.damaged.push(position);
      walk.visitDamaged(text);
    }
    const length = entry && walk.lastTaken === entry ? this.noteTaken(entry, text.length) : text.length;
    if (walk.done) return true;
    if (walk.heldInKeptRange > held) this.allowance -= length;
    if (this.allowance < 0) walk.stopHolding();
    return false;
  }

  /** Gives the length of what is held of the entry's line. */
  private noteTaken(entry: Entry, whole: number): number {
    this.hasUnplaced ||= hasUnknownRole(entry);
    const slim = this.slimmer?.visit(entry, this.log) ?? entry;
    const length = slim === entry ? whole : whole - (omissionOf(slim)?.chars ?? 0);
    if (slim !== entry) this.walk.replaceLast(slim);
    this.chars += length;
    return length;
  }
}
