import { COLUMNS, type Columns, joinedColumns, messagesOf, PAGE_MESSAGES } from "../../recall/index-format/columns.js";
import type { Runtime } from "../core/runtime.js";
import { type Parts, partsAt, readParts } from "./parts.js";
import { isStored, messageCount, type Segment, type Snapshot, type StoredSegment } from "./snapshot.js";

/** All that the index knows of one message: columns that hold it, and its place in them. */
export interface Row {
  /** Its number in the whole index. */
  message: number;
  columns: Columns;
  at: number;
}

const pagesIn = (stored: StoredSegment): Parts<Columns> => ({
  stored,
  layout: COLUMNS,
  first: 0,
  length: stored.pages,
});

export async function columnsOf(runtime: Runtime, { brief, body }: Segment): Promise<Columns> {
  const columns = isStored(body) ? joinedColumns(await readParts(runtime, pagesIn(body))) : body.columns;
  return messagesOf(columns, 0, brief.ids.length);
}

/** By the number of the message. */
export async function rowsOf(
  runtime: Runtime,
  { segments }: Snapshot,
  messages: readonly number[],
): Promise<Map<number, Row>> {
  const rows = new Map<number, Row>();
  let first = 0;
  for (const { brief, body } of segments) {
    const own = messages.map((message) => message - first).filter((at) => at >= 0 && at < brief.ids.length);
    const perPage = isStored(body) ? PAGE_MESSAGES : Infinity;
    const wanted = own.map((at) => Math.floor(at / perPage));
    const pages = isStored(body) ? await partsAt(runtime, pagesIn(body), wanted) : own.map(() => body.columns);
    for (const [index, at] of own.entries())
      rows.set(first + at, { message: first + at, columns: pages[index] as Columns, at: at % perPage });
    first += brief.ids.length;
  }
  return rows;
}

export async function rowOf(runtime: Runtime, snapshot: Snapshot, message: number): Promise<Row> {
  const row = (await rowsOf(runtime, snapshot, [message])).get(message);
  if (!row) throw new RangeError(`The index has no message ${message}.`);
  return row;
}

/** The number of the message on a line of one of its logs, if it has that one and knows where the line ends. */
export async function messageOn(
  runtime: Runtime,
  snapshot: Snapshot,
  log: number,
  position: number,
): Promise<number | undefined> {
  const { logs, segments } = snapshot;
  let low = logs[log]?.first ?? Infinity;
  let high = Math.min(logs[log + 1]?.first ?? Infinity, messageCount(segments)) - 1;
  // It begins with the last, since the line is usually that one or a later one.
  for (let message = high; low <= high; message = (low + high) >>> 1) {
    const { columns, at } = await rowOf(runtime, snapshot, message);
    const its = columns.positions[at] ?? 0;
    if (its === position) return columns.nexts[at] ? message : undefined;
    if (its < position) low = message + 1;
    else high = message - 1;
  }
  return undefined;
}
