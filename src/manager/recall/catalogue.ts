import { identityOf } from "../../conversation/ancestry.js";
import type { TranscriptReader } from "../../conversation/transcript-reader.js";
import { searchedText } from "../../recall/original.js";
import { fold, isAscii } from "../../recall/terms.js";
import { hashOf } from "../../shared/hash.js";
import type { Pace } from "../../shared/pacer.js";
import type { LogInfo, LogLine } from "../../storage/storage.js";
import { BranchWalk } from "../../transcript/branch-walk.js";
import type { Entry } from "../../transcript/entry.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { retractionOf } from "../../transcript/own-entries.js";
import { asEntry, parseRecord } from "../../transcript/parse-line.js";

/** What is remembered of one entry. */
export interface Card {
  /** The entry with only its place in the tree. */
  link: Entry;
  identity: string;
  position: number;
  /** The position of the next line, if there was one when this was read. */
  next: number | undefined;
  isMessage: boolean;
  /** The entries that it retracts. */
  retracts: string[] | undefined;
  /** The same for messages with the same searched text. */
  digest: string;
  /** Its searched text, unless there was no room to keep it. */
  folded: string | undefined;
}

const LINK_FIELDS = ["type", "id", "parentId", "appendMode", "targetId", "appendParentId", "firstKeptEntryId"];
const CARD_BYTES = 500;
const MOST_TEXT_BYTES = 32 * 1024 * 1024;

const entryOn = ({ text, position }: LogLine): Entry | undefined => asEntry(parseRecord(text), position);

function searchedTextOf(entry: Entry | undefined): string {
  const message = entry && modelMessageOf(entry);
  return message ? searchedText(message) : "";
}

/** The entries of one transcript as of one version. It never changes, so searches can share it. */
export class Catalogue {
  private constructor(
    readonly reader: TranscriptReader,
    readonly info: LogInfo,
    private readonly cards: readonly Card[],
    private readonly textBytes: number,
    private readonly lastLine: { position: number; hash: string } | undefined,
  ) {}

  /** Reads only what has been appended since `known`, unless the transcript was changed in some other way. */
  static async read(reader: TranscriptReader, info: LogInfo, pace: Pace, known?: Catalogue): Promise<Catalogue> {
    const base = known && known.info.bytes < info.bytes ? known : undefined;
    const added: Card[] = [];
    let textBytes = base?.textBytes ?? 0;
    let lastLine: Catalogue["lastLine"];
    let next: number | undefined;
    for await (const batch of reader.backward(undefined)) {
      for (const line of batch) {
        const { position, text } = line;
        lastLine ??= { position, hash: hashOf(text, 16) };
        if (base?.lastLine && position <= base.lastLine.position) {
          if (position < base.lastLine.position || hashOf(text, 16) !== base.lastLine.hash)
            return Catalogue.read(reader, info, pace);
          return new Catalogue(reader, info, base.cards.concat(added.reverse()), textBytes, lastLine);
        }
        const entry = entryOn(line);
        if (entry) {
          const searched = searchedTextOf(entry);
          const folded = fold(searched);
          const bytes = folded.length * (isAscii(searched) ? 1 : 2);
          const fits = textBytes + bytes <= MOST_TEXT_BYTES;
          if (fits) textBytes += bytes;
          added.push({
            link: linkOf(entry),
            identity: identityOf(entry),
            isMessage: modelMessageOf(entry) !== null,
            retracts: retractionOf(entry)?.ids,
            position,
            next,
            digest: hashOf(searched, 16),
            folded: fits ? folded : undefined,
          });
        }
        next = position;
        await pace();
      }
    }
    return new Catalogue(reader, info, added.reverse(), textBytes, lastLine);
  }

  /** Roughly the memory that it holds, in bytes. */
  get weight(): number {
    return (this.cards.length + 1) * CARD_BYTES + this.textBytes + (this.reader.upgraded ? this.info.bytes * 2 : 0);
  }

  /**
   * The active branch, newest first, back to a reset. Given the identities on a later transcript's path, it is instead
   * the branch that leads to the newest of them, and is empty if there is none.
   */
  async path(pace: Pace, copied?: ReadonlySet<string>): Promise<Card[]> {
    const { cards } = this;
    const leaf = copied && cards.findLast(({ identity }) => copied.has(identity))?.link.id;
    if (copied && leaf === undefined) return [];
    const path: Card[] = [];
    let card: Card | undefined;
    const keeps = (): boolean => card !== undefined && path.push(card) > 0;
    const walk = new BranchWalk({ leaf, stopsAt: ({ type }) => type === "reset", keeps });
    for (let before: number | undefined = cards.length; before !== undefined && !walk.done; ) {
      card = cards[--before];
      if (card) walk.visit(card.link, before);
      else before = walk.reachedStart();
      if (path.length % 1024 === 0) await pace();
    }
    // A reset whose first kept entry never turns up keeps nothing.
    return path.slice(0, walk.branch.length);
  }

  /** Gives each card, of a list that is newest first, its folded text. Those not kept are read again, in one pass. */
  async eachText(cards: readonly Card[], pace: Pace, use: (card: Card, folded: string) => void): Promise<void> {
    const unread = new Map<number, Card>();
    for (const card of cards) {
      if (card.folded === undefined) unread.set(card.position, card);
      else if (card.folded) use(card, card.folded);
      const pause = pace();
      if (pause) await pause;
    }
    const [newest] = unread.values();
    if (!newest) return;
    for await (const batch of this.reader.backward(newest.next)) {
      for (const line of batch) {
        const card = unread.get(line.position);
        if (card) use(card, fold(searchedTextOf(entryOn(line))));
        await pace();
      }
    }
  }
}

function linkOf(entry: Entry): Entry {
  return Object.fromEntries(Object.entries(entry).filter(([name]) => LINK_FIELDS.includes(name))) as unknown as Entry;
}

/** Where to read an entry again. It holds no text. */
export type EntryLocation = Pick<Card, "identity" | "digest" | "position" | "next"> & { reader: TranscriptReader };

export function locationOf({ reader }: Catalogue, { identity, digest, position, next }: Card): EntryLocation {
  return { reader, identity, digest, position, next };
}

/** The entry as it is stored now, or `undefined` if it is no longer there. */
export async function entryAt({ reader, identity, position, next }: EntryLocation): Promise<Entry | undefined> {
  for await (const batch of reader.backward(next)) {
    const line = batch.find((other) => other.position <= position);
    if (!line) continue;
    const entry = entryOn(line);
    return entry && identityOf(entry) === identity ? entry : undefined;
  }
  return undefined;
}
