import { omittedChars, Slimmer } from "../context/slim.js";
import { sumOf } from "../shared/numbers.js";
import type { Entry } from "../transcript/entry.js";

/** The entries from the last compaction's first kept entry to the leaf, slim where their content is out of view. */
export class LiveBranch {
  /** Roughly the length of all that it has let go of. */
  released = 0;
  /** Kept apart until someone asks for the entries, so that an append copies nothing. */
  private added: Entry[] = [];

  constructor(
    private readonly log: string,
    private settled: readonly Entry[],
    /** The parent of the next entry. */
    public tip: string | null,
    /** Roughly the length of what it holds, as lines. */
    public chars: number,
  ) {}

  /** A new array after each change. */
  get entries(): readonly Entry[] {
    if (this.added.length > 0) this.settled = this.settled.concat(this.added.splice(0));
    return this.settled;
  }

  /** Adds entries that follow the tip. `chars` is their length as they are given. */
  extend(entries: readonly Entry[], chars: number): void {
    const onBranch = entries.filter(({ appendMode }) => appendMode !== "side");
    for (const entry of onBranch) this.added.push(entry);
    this.tip = onBranch.at(-1)?.id ?? this.tip;
    this.chars += chars;
    // A message takes nothing out of view.
    if (onBranch.every(({ type }) => type === "message")) return;
    const compaction = onBranch.findLast((entry) => entry.type === "compaction");
    if (compaction) this.startAt(compaction.firstKeptEntryId);
    const slimmer = new Slimmer();
    for (const entry of onBranch.toReversed()) if (entry.type === "custom") slimmer.visit(entry, this.log);
    if (slimmer.hasChanges) this.slim();
  }

  private startAt(keptId: string): void {
    this.settled = this.entries.slice(this.entries.findIndex(({ id }) => id === keptId));
    this.release(this.chars - sumOf(this.settled, (entry) => JSON.stringify(entry).length));
  }

  private slim(): void {
    const slimmer = new Slimmer();
    const { entries } = this;
    const slim = entries
      .toReversed()
      .map((entry) => slimmer.visit(entry, this.log))
      .reverse();
    const saved = omittedChars(slim) - omittedChars(entries);
    if (saved === 0) return;
    this.settled = slim;
    this.release(saved);
  }

  private release(chars: number): void {
    this.chars = Math.max(0, this.chars - chars);
    this.released += chars;
  }
}
