import type { Calibration } from "../budget/calibration.js";
import { isObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import * as z from "../shared/schema.js";
import type { CompactionEntry, Entry } from "../transcript/entry.js";
import type { Block } from "../transcript/message.js";
import type { Pin } from "./pins.js";

/** What code carries across compactions, whatever the summariser writes. Plain JSON; each list is oldest first. */
export interface Ledger {
  /** Identifiers that users typed. */
  fromUser: string[];
  /** Identifiers from answers, tool results and the host. */
  other: string[];
  readFiles: string[];
  modifiedFiles: string[];
}

/** A ledger with nothing in it, for the first call of `updateLedger`. */
export function emptyLedger(): Ledger {
  return { fromUser: [], other: [], readFiles: [], modifiedFiles: [] };
}

/** What a compaction entry hands on, so that nothing before its first kept entry needs to be read. */
export interface Carried {
  /** What the summariser wrote. */
  notes: string;
  /** The summary up to its pins. It begins with the notes. */
  body: string;
  pins: Pin[];
  ledger: Ledger;
  /** The user's words, when the cut fell inside a turn that was still going on. */
  openRequest?: string;
  /** Its images and files, which follow the summary. */
  attachments?: Block[];
  /** The only marks in the body are true ones. */
  isDefused?: boolean;
  /** The notes are a stopgap. The next good compaction redoes their span from the originals. */
  provisional?: boolean;
  /** The ids of the latest inbound messages that were summarised, and whether each had been answered. */
  messageIds: Array<[id: string, answered: boolean]>;
  /** Who was still waiting for an answer at the cut. */
  unanswered?: { user: boolean; event: boolean };
  /** The last request's model, the size of its system prompt and tools, and what was learned of its counts and of the attachments' cost. */
  measure?: { model: string; frame: number; calibration: Calibration; media?: number };
}

const strings = z.listOf((item) => typeof item === "string").transform((list) => [...list]);
const ratio = z.number().positive();
const storedSchema = z.object({
  notesLength: z.number(),
  bodyLength: z.number(),
  pins: z.array(z.object({ name: z.string().optional(), text: z.string() })),
  ledger: z.object({ fromUser: strings, other: strings, readFiles: strings, modifiedFiles: strings }),
  openRequest: z.string().optional(),
  attachments: z.array(z.looseObject({ type: z.string() })).optional(),
  isDefused: z.boolean().optional(),
  provisional: z.boolean().optional(),
  messageIds: z.array(z.tuple([z.string(), z.boolean()])),
  unanswered: z.object({ user: z.boolean(), event: z.boolean() }).optional(),
  measure: z
    .object({
      model: z.string(),
      frame: z.number(),
      calibration: z.object({ added: ratio, whole: ratio, overhead: z.number() }),
      media: z.number().positive().optional(),
    })
    .optional(),
});

export const NOTHING_CARRIED: Carried = { notes: "", body: "", pins: [], ledger: emptyLedger(), messageIds: [] };

/** The entry's `details`. The notes and the body open its summary, so only their lengths are stored. */
export function detailsFor({ notes, body, ...rest }: Carried): unknown {
  const { readFiles, modifiedFiles } = rest.ledger;
  return { readFiles, modifiedFiles, threadkeep: { notesLength: notes.length, bodyLength: body.length, ...rest } };
}

/** Of another program's compaction, the whole summary is the notes. */
export const carriedBy: (entry: CompactionEntry) => Carried = memoByIdentity((entry: CompactionEntry) => {
  const details = isObject(entry.details) ? entry.details : {};
  const stored = details.threadkeep === undefined ? undefined : storedSchema.safeParse(details.threadkeep).data;
  if (stored) {
    const { notesLength, bodyLength, ...rest } = stored;
    return { ...rest, notes: entry.summary.slice(0, notesLength), body: entry.summary.slice(0, bodyLength) } as Carried;
  }
  const files = (list: unknown): string[] => strings.safeParse(list).data ?? [];
  const ledger = { ...emptyLedger(), readFiles: files(details.readFiles), modifiedFiles: files(details.modifiedFiles) };
  return { ...NOTHING_CARRIED, notes: entry.summary, body: entry.summary, ledger };
});

export function isProvisional(entry: Entry): boolean {
  return entry.type === "compaction" && carriedBy(entry).provisional === true;
}
