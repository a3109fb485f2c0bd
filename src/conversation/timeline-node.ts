import { isProvisional } from "../context/carried.js";
import type { SilenceOptions } from "../context/silence.js";
import { silenceAfter, silentUnder } from "../context/silence-mode.js";
import type { Slimmer } from "../context/slim.js";
import type { Entry } from "../transcript/entry.js";
import type { Message } from "../transcript/message.js";
import { blocksOf, isFinalAnswer, isPaused, isSystemEvent, textOf } from "../transcript/message.js";
import { modelMessageOf } from "../transcript/model-message.js";
import { asEntry, parseRecord } from "../transcript/parse-line.js";
import { isServerCompaction } from "../transcript/shown-message.js";
import { settingOf } from "../transcript/successor.js";
import { uiIdOf } from "../transcript/ui-record.js";
import type { TranscriptReader } from "./transcript-reader.js";

/** Where an entry is stored. */
export interface Line {
  reader: TranscriptReader;
  /** How many transcripts back from the first that was read. */
  depth: number;
  position: number;
  /** The position of the next line, if there was one when this was read. */
  next: number | undefined;
}

/** What is remembered of an entry. It holds no text. */
export interface TimelineNode {
  id: string;
  type: Entry["type"];
  /** As its original has it. A copy in a successor is chained anew. */
  parentId: string | null | undefined;
  /** Its original, as far as has been read, and its latest copy. */
  oldest: Line;
  newest: Line;
  /** An earlier transcript, which has not been read that far, may have it too. */
  mayBeCopy: boolean;
  isSetting: boolean;
  /** Set for a message that is part of the conversation, on whichever branch. */
  role?: Message["role"];
  /** Whether a person sees it. They do not see a heartbeat's prompt, or a silent answer. */
  isVisible: boolean;
  isEvent: boolean;
  /** If the next answer is to this entry, how that is judged. */
  asks: SilenceOptions | undefined;
  /** For a final answer, the values of `asks` that make it silent. */
  silentUnder: readonly SilenceOptions[];
  isFinalAnswer: boolean;
  isPaused: boolean;
  messageId?: string;
  uiId?: string;
  /** Its own id or, if a replacement brought it along from another branch, that of the first of its copies. */
  sourceId: string;
  /** For a compaction. */
  keptFrom?: string;
  isProvisional: boolean;
}

const NEVER: readonly SilenceOptions[] = [];

export function nodeOf(entry: Entry, line: Line): TimelineNode {
  const shown = entry.type === "message" && entry.appendMode !== "side" ? modelMessageOf(entry) : null;
  const stored = shown && entry.type === "message" ? entry.message : undefined;
  const isFinal = shown !== null && isFinalAnswer(shown);
  const isEvent = stored !== undefined && isSystemEvent(stored);
  const silences = isFinal ? silentUnder(textOf(shown)) : NEVER;
  const asks = silenceAfter(entry);
  const blocks = shown?.role === "assistant" ? blocksOf(shown) : [];
  const isHidden =
    isEvent ||
    asks?.background ||
    (blocks.length > 0 && blocks.every(isServerCompaction) && !isFinal) ||
    (stored?.role === "custom" && !stored.display) ||
    silences.some(({ background }) => !background);
  return {
    id: entry.id,
    type: entry.type,
    parentId: entry.parentId,
    oldest: line,
    newest: line,
    mayBeCopy: mayBeCopy(entry, line),
    isSetting: settingOf(entry) !== undefined,
    role: stored?.role,
    isVisible: stored !== undefined && !isHidden,
    isEvent,
    asks,
    silentUnder: silences,
    isFinalAnswer: isFinal,
    isPaused: shown !== null && isPaused(shown),
    messageId: stored?.role === "user" ? stored.idempotencyKey : undefined,
    uiId: uiIdOf(entry),
    sourceId: sourceIdOf(entry),
    keptFrom: entry.type === "compaction" ? entry.firstKeptEntryId : undefined,
    isProvisional: isProvisional(entry),
  };
}

export function sourceIdOf({ id, threadkeep }: Entry): string {
  return typeof threadkeep?.copyOf === "string" ? threadkeep.copyOf : id;
}

/** A copy keeps its time, so it is no younger than the transcript that holds it. */
export function mayBeCopy({ timestamp }: Entry, { reader: { header } }: Line): boolean {
  return header?.parentSession !== undefined && !(Date.parse(timestamp) > Date.parse(header.timestamp));
}

/** Sorts nodes in the order in which they were first stored. */
export function byAge({ oldest: a }: TimelineNode, { oldest: b }: TimelineNode): number {
  return b.depth - a.depth || a.position - b.position;
}

/** Reads the entries of these nodes, in their order, with one pass over each transcript. A `slimmer` needs a branch. */
export async function entriesOf(nodes: readonly TimelineNode[], slimmer?: Slimmer): Promise<Entry[]> {
  const found = new Map<string, Entry>();
  const newestFirst = nodes.toSorted(byAge).reverse();
  for (const reader of new Set(newestFirst.map(({ oldest }) => oldest.reader))) {
    const lines = newestFirst.flatMap(({ oldest }) => (oldest.reader === reader ? oldest : []));
    const wanted = new Set(lines.map(({ position }) => position));
    for await (const batch of reader.backward(lines[0]?.next)) {
      for (const { text, position } of batch) {
        const entry = wanted.delete(position) && asEntry(parseRecord(text), position);
        if (entry) found.set(entry.id, slimmer?.visit(entry, reader.name) ?? entry);
      }
      if (wanted.size === 0) break;
    }
  }
  return nodes.flatMap(({ id }) => found.get(id) ?? []);
}
