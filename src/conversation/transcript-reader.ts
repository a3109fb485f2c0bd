import { ThreadkeepError } from "../shared/error.js";
import type { JsonObject } from "../shared/json.js";
import { firstFew } from "../shared/text.js";
import type { LogLine, Storage } from "../storage/storage.js";
import { allTextsOf, textsOf } from "../storage/texts-of.js";
import { type Entry, type Header, ORDINARY_TYPES, TRANSCRIPT_VERSION } from "../transcript/entry.js";
import { asEntry, asHeader, hasUnknownRole, parseRecord } from "../transcript/parse-line.js";
import { causeOfUnreadable, isTornHeader } from "../transcript/unreadable.js";
import { upgradeVersion1 } from "../transcript/upgrade.js";
import { type BranchOptions, BranchScan } from "./branch-scan.js";

export interface Branch {
  entries: Entry[];
  /** Roughly the length of their lines. */
  chars: number;
  /** The newest record in the file, whether or not it is on the branch. */
  lastStored: Entry | undefined;
  /** The last compaction names a first kept entry that is not on the branch. */
  lacksKeptEntry: boolean;
}

/** How much is held on trust that a compaction's first kept entry will turn up. A longer kept range is read twice. */
const KEPT_RANGE_CHARS = 4 * 1024 * 1024;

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
    /** The file was missing, or held no record: a first write that was cut short leaves half a header. */
    readonly wasBlank: boolean,
    /** Why nothing can be read from it, unless a crash explains that. */
    private readonly unreadable: string | undefined,
    private readonly report: (problem: string) => void,
  ) {}

  static async open(storage: Storage, name: string, report: (problem: string) => void): Promise<TranscriptReader> {
    const { records, foreignLine } = await firstRecords(storage, name);
    const [first, second] = records;
    const unreadable = first || foreignLine === undefined ? undefined : causeOfUnreadable(foreignLine);
    let header = asHeader(first);
    if (first && !header) report("Its header is missing or damaged.");
    // A tree whose header has lost its version must not be flattened by an upgrade.
    if (header && second?.parentId !== undefined) header = { ...header, version: header.version ?? TRANSCRIPT_VERSION };
    const isVersion1 = header && (header.version ?? 1) === 1;
    const upgraded = isVersion1 ? upgradeVersion1(await allTextsOf(storage, name)) : undefined;
    return new TranscriptReader(storage, name, header, upgraded, !first, unreadable, report);
  }

  /** For a transcript that was just found to be missing, which saves asking the storage again. */
  static ofMissing(storage: Storage, name: string, report: (problem: string) => void): TranscriptReader {
    return new TranscriptReader(storage, name, undefined, undefined, true, undefined, report);
  }

  /** Such a file would otherwise pass for an empty conversation. */
  checkReadable(): void {
    if (this.unreadable === undefined) return;
    throw new ThreadkeepError(
      "TRANSCRIPT_VERSION",
      `Nothing can be read from ${this.storage.locate(this.name)}: ${this.unreadable}. ` +
        "Save it as UTF-8 with one JSON record on each line and LF line ends, or reset the session.",
    );
  }

  /** By default the active branch, back to the last compaction's first kept entry. */
  async branch(options: BranchOptions = {}): Promise<Branch> {
    let scan = await this.scan(options, KEPT_RANGE_CHARS);
    if (scan.walk.isIncomplete) scan = await this.scan(options, Infinity);
    const { walk, damaged, hasUnplaced, lastStored, chars } = scan;
    if (damaged.length > 0) this.report(`Lines that cannot be read were skipped, at: ${listed(damaged)}.`);
    if (walk.gaps.length > 0) this.report(`Entries are missing, and their gaps were bridged: ${listed(walk.gaps)}.`);
    const entries = walk.branch;
    const unplaced = hasUnplaced ? entries.filter(hasUnknownRole).map(({ id }) => id) : [];
    if (unplaced.length > 0) this.report(`Messages with an unknown role were left out: ${listed(unplaced)}.`);
    if (walk.lacksKeptEntry) this.report("The first kept entry of its last compaction is not on the branch.");
    return { entries, lastStored, chars, lacksKeptEntry: walk.lacksKeptEntry };
  }

  private async scan(options: BranchOptions, allowance: number): Promise<BranchScan> {
    const scan = new BranchScan(this.name, options, allowance);
    const { walk } = scan;
    let before: number | undefined;
    do {
      for await (const batch of this.backward(before)) if (batch.some((line) => scan.read(line))) break;
      before = walk.done ? undefined : walk.reachedStart();
    } while (before !== undefined && !walk.done);
    return scan;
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

  /** The lines before a position, or from the end, last to first. */
  backward(before: number | undefined): AsyncIterable<LogLine[]> | Iterable<LogLine[]> {
    if (!this.upgraded) return this.storage.readLogBackward(this.name, before);
    return [
      this.upgraded
        .slice(0, before)
        .map((text, position) => ({ text, position }))
        .reverse(),
    ];
  }
}

/** The first record, and the second too if the first is a header with no version. Also a line that is no record. */
async function firstRecords(storage: Storage, name: string): Promise<{ records: JsonObject[]; foreignLine?: string }> {
  const records: JsonObject[] = [];
  let foreignLine: string | undefined;
  for await (const text of textsOf(storage, name)) {
    const record = parseRecord(text);
    // In pretty-printed JSON, a block of content may have a line to itself.
    if (!record || !(asHeader(record) || ORDINARY_TYPES.has(record.type as string) || "parentId" in record)) {
      if (foreignLine === undefined && !isTornHeader(text)) foreignLine = text;
    } else if (records.push(record) === 2 || !asHeader(record) || typeof record.version === "number") break;
  }
  return { records, foreignLine };
}

function listed(items: ReadonlyArray<string | number>): string {
  return firstFew(items.map((item) => JSON.stringify(item)));
}
