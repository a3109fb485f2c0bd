import { MAX_LINE_BYTES } from "../../shared/limits.js";
import { allocateBytes, decodeUtf8 } from "../../shared/platform/bytes.js";
import { yieldToLoop } from "../../shared/platform/event-loop.js";
import type { LogLine } from "../storage.js";
import type { Folder } from "./folder.js";
import { checkLogName } from "./names.js";

export const NEWLINE = 0x0a;
const RETURN = 0x0d;
const OPENING_BRACE = 0x7b;
const BYTE_ORDER_MARK = 0xfeff;
/** Most forward reads want only the header. */
const FIRST_CHUNK_BYTES = 2 * 1024;
/** Many backward reads want only one line. */
const LAST_CHUNK_BYTES = 8 * 1024;
const CHUNK_BYTES = 64 * 1024;
/** A resume seldom reads more than this, and so need not wait for a turn of the event loop. */
const CHUNKS_PER_TICK = 16;
/** Fresh memory costs more than the read. Scans can share this, since each is done with a chunk before it yields. */
const scratch = allocateBytes(CHUNK_BYTES);

/** A stretch of an open file. */
class Chunk {
  readonly bytes: Uint8Array;

  constructor(
    readonly folder: Folder,
    readonly file: number,
    readonly start: number,
    readonly end: number,
  ) {
    this.bytes = folder.fill(scratch.subarray(0, end - start), file, start);
  }

  /** Adds the line between two positions of the file, unless it is blank. */
  collect(lines: LogLine[], from: number, to: number): void {
    // Every scan meets the empty line at the end, and reading past the end of a text would slow this for all others.
    if (from === to) return;
    let text = this.#text(from, to);
    if (text.charCodeAt(0) === BYTE_ORDER_MARK) text = text.slice(1);
    if (text.charCodeAt(text.length - 1) === RETURN) text = text.slice(0, -1);
    if (text.charCodeAt(0) === OPENING_BRACE || /\S/.test(text)) lines.push({ text, position: from });
  }

  /** A line that reaches beyond the chunk is read again in one piece, so none is buffered before its size is known. */
  #text(from: number, to: number): string {
    if (to - from > MAX_LINE_BYTES) return `<a line of ${to - from} bytes, too long to read>`;
    if (from < this.start || to > this.end) return decodeUtf8(this.folder.read(this.file, from, to));
    return decodeUtf8(this.bytes, from - this.start, to - this.start);
  }
}

/** Scans an open file of the given size, giving one batch for each chunk. */
type Scan = (folder: Folder, file: number, bytes: number) => Iterable<LogLine[]>;

function* scanForward(folder: Folder, file: number, bytes: number): Iterable<LogLine[]> {
  let lineStart = 0;
  for (let start = 0, size = FIRST_CHUNK_BYTES; start < bytes; start += size, size = CHUNK_BYTES) {
    const chunk = new Chunk(folder, file, start, Math.min(bytes, start + size));
    const lines: LogLine[] = [];
    for (let at = chunk.bytes.indexOf(NEWLINE); at >= 0; at = chunk.bytes.indexOf(NEWLINE, at + 1)) {
      chunk.collect(lines, lineStart, start + at);
      lineStart = start + at + 1;
    }
    if (chunk.end === bytes) chunk.collect(lines, lineStart, bytes);
    yield lines;
  }
}

function* scanBackward(folder: Folder, file: number, bytes: number): Iterable<LogLine[]> {
  let lineEnd = bytes;
  for (let end = bytes, size = LAST_CHUNK_BYTES; end > 0; size = CHUNK_BYTES) {
    const chunk = new Chunk(folder, file, Math.max(0, end - size), end);
    const lines: LogLine[] = [];
    for (let at = chunk.bytes.lastIndexOf(NEWLINE); at >= 0; ) {
      chunk.collect(lines, chunk.start + at + 1, lineEnd);
      lineEnd = chunk.start + at;
      at = at === 0 ? -1 : chunk.bytes.lastIndexOf(NEWLINE, at - 1);
    }
    if (chunk.start === 0) chunk.collect(lines, 0, lineEnd);
    // The next chunk takes the line that this one cut, whole if it can, which spares that line a read of its own.
    end = chunk.start > 0 && lineEnd < end ? lineEnd : chunk.start;
    yield lines;
  }
}

async function* batches(folder: Folder, name: string, scan: Scan, limit: number): AsyncIterable<LogLine[]> {
  checkLogName(name);
  const file = folder.openToRead(name);
  if (file === undefined) return;
  try {
    let chunks = 0;
    for (const lines of scan(folder, file, Math.min(limit, folder.fs.statOpen(file).bytes))) {
      if (lines.length > 0) yield lines;
      if (++chunks % CHUNKS_PER_TICK === 0) await yieldToLoop();
    }
  } finally {
    folder.fs.close(file);
  }
}

export function readForward(folder: Folder, name: string): AsyncIterable<LogLine[]> {
  return batches(folder, name, scanForward, Infinity);
}

export function readBackward(folder: Folder, name: string, before: number = Infinity): AsyncIterable<LogLine[]> {
  return batches(folder, name, scanBackward, before);
}
