import type { LogLine, Storage } from "../../storage/storage.js";
import { BranchWalk, type WalkOptions } from "../../transcript/branch-walk.js";
import type { Entry, Header } from "../../transcript/entry.js";
import { asEntry, asHeader, parseRecord } from "../../transcript/parse-line.js";
import { upgradeVersion1 } from "../../transcript/upgrade.js";

export interface Branch {
  entries: Entry[];
  /** The newest record in the file, whether or not it is on the branch. */
  lastStored: Entry | undefined;
}

/** Reads one transcript from its end. It never writes. */
export class TranscriptReader {
  /** Where the latest pages of history began, so that the next page need not search for its start. */
  private readonly pageStarts = new Map<string, number>();

  private constructor(
    private readonly storage: Storage,
    readonly name: string,
    readonly header: Header | undefined,
    /** A version 1 file has no ids, so it is read whole and served from these lines. */
    readonly upgraded: string[] | undefined,
    /** The file was missing, or held nothing but blank lines. */
    readonly wasBlank: boolean,
    private readonly report: (problem: string) => void,
  ) {}

  static async open(storage: Storage, name: string, report: (problem: string) => void): Promise<TranscriptReader> {
    let header: Header | undefined;
    let wasBlank = true;
    const lines: string[] = [];
    for await (const batch of storage.readLog(name)) {
      wasBlank = false;
      header ??= asHeader(parseRecord(batch[0]?.text ?? ""));
      if (!header) report("Its header is missing or damaged.");
      if (!header || (header.version ?? 1) !== 1) break;
      for (const { text } of batch) lines.push(text);
    }
    const upgraded = lines.length > 0 ? upgradeVersion1(lines) : undefined;
    return new TranscriptReader(storage, name, header, upgraded, wasBlank, report);
  }

  /** By default the active branch, back to the last compaction's first kept entry. */
  async branch(options?: WalkOptions): Promise<Branch> {
    const walk = new BranchWalk(options);
    const damaged = new Set<number>();
    let lastStored: Entry | undefined;
    let before: number | undefined;
    do {
      scan: for await (const batch of this.backward(before)) {
        for (const { text, position } of batch) {
          const record = parseRecord(text);
          const entry = asEntry(record, position);
          lastStored ??= entry;
          if (entry) walk.visit(entry, position);
          else if (!asHeader(record)) {
            damaged.add(position);
            walk.visitDamaged(text);
          }
          if (walk.done) break scan;
        }
      }
      before = walk.done ? undefined : walk.reachedStart();
    } while (before !== undefined && !walk.done);
    if (damaged.size > 0) this.report(`Lines that cannot be read were skipped, at: ${listed([...damaged])}.`);
    if (walk.gaps.length > 0) this.report(`Entries are missing, and their gaps were bridged: ${listed(walk.gaps)}.`);
    return { entries: walk.branch, lastStored };
  }

  /** Up to `limit` entries stored before the one named, oldest first, or `undefined` if there is no such entry. */
  async page(limit: number, beforeId: string | undefined): Promise<Entry[] | undefined> {
    const start = beforeId === undefined ? undefined : this.pageStarts.get(beforeId);
    let searching = beforeId !== undefined && start === undefined;
    const written = JSON.stringify(beforeId ?? "");
    const page: Entry[] = [];
    for await (const batch of this.backward(start)) {
      for (const { text, position } of batch) {
        if (searching && !text.includes(written) && beforeId !== `line-${position}`) continue;
        const entry = asEntry(parseRecord(text), position);
        if (searching) searching = entry?.id !== beforeId;
        else if (entry && page.push(entry) === limit) {
          if (this.pageStarts.size >= 16) this.pageStarts.clear();
          this.pageStarts.set(entry.id, position);
          return page.reverse();
        }
      }
    }
    return searching ? undefined : page.reverse();
  }

  private backward(before: number | undefined): AsyncIterable<LogLine[]> | Iterable<LogLine[]> {
    if (!this.upgraded) return this.storage.readLogBackward(this.name, before);
    return [
      this.upgraded
        .slice(0, before)
        .map((text, position) => ({ text, position }))
        .reverse(),
    ];
  }
}

function listed(items: ReadonlyArray<string | number>): string {
  const shown = items.slice(0, 5).map((item) => JSON.stringify(item));
  return shown.join(", ") + (items.length > shown.length ? ` and ${items.length - shown.length} more` : "");
}
