import { headOf } from "../../shared/text.js";
import type { Io } from "./io.js";

// Controls, line separators, and the marks that reorder text. Joiners stay: emoji and several scripts need them.
const UNSAFE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const WIDE = /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\uff01-\uff60]/gu;
const NO_WIDTH = /[\p{Mn}\p{Cf}]/gu;
const PROGRESS_EVERY_MS = 100;

const spelt = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that a terminal shows and does not obey. Line breaks and tabs stay. */
export function safeText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, (found) => ("\n\t".includes(found) ? found : spelt(found)));
}

/** The same on one line, for keys, paths and cells, and cut to `maxLength`. */
export function safeLine(value: unknown, maxLength = Number.POSITIVE_INFINITY): string {
  const text = typeof value === "object" ? JSON.stringify(value) : String(value);
  const line = text.replace(UNSAFE, (found) => (found === "\n" ? "\\n" : spelt(found)));
  return line.length > maxLength ? `${headOf(line, maxLength - 1)}…` : line;
}

/** JSON that parses to the same value, with nothing in it for a terminal to obey. */
export function safeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNSAFE, (found) => (found === "\n" ? found : spelt(found)));
}

/** Prints each argument on a line of its own, made safe. */
export function print(io: Io, ...lines: string[]): void {
  io.stdout.write(`${lines.map(safeText).join("\n")}\n`);
}

export function printJson(io: Io, value: unknown): void {
  io.stdout.write(`${safeJson(value, 2)}\n`);
}

/** One line on stderr. */
export function warn(io: Io, message: string): void {
  io.stderr.write(`threadkeep: ${safeLine(message.replaceAll("\n", " "))}\n`);
}

function widthOf(text: string): number {
  return [...text.replace(NO_WIDTH, "")].length + (text.match(WIDE)?.length ?? 0);
}

/** Aligned columns, with cells made safe. The first row is the heading, if there is one. `right` lists column indexes. */
export function table(rows: ReadonlyArray<readonly unknown[]>, right: readonly number[] = []): string {
  const cells = rows.map((row) => row.map((cell) => safeLine(cell ?? "-")));
  const widths: number[] = [];
  // One huge cell overflows its column, rather than widening every row.
  for (const row of cells)
    for (const [column, cell] of row.entries())
      widths[column] = Math.min(80, Math.max(widths[column] ?? 0, widthOf(cell)));
  const pad = (cell: string, column: number): string => {
    const space = " ".repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell)));
    return right.includes(column) ? space + cell : cell + space;
  };
  return cells.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

/** Runs long work with a line on stderr that `update` rewrites. It shows only on a terminal, and not for quick work. */
export async function withProgress<T>(
  io: Io,
  label: string,
  work: (update: (text: string) => void) => Promise<T>,
): Promise<T> {
  if (!io.stderr.isTTY) return work(() => {});
  const started = Date.now();
  let text = label;
  const timer = setInterval(() => {
    const line = `${text} (${Math.floor((Date.now() - started) / 1000)}s)`;
    // The cursor goes back to the start, so that a warning overwrites the line.
    io.stderr.write(`\x1b[K${safeLine(line, (io.stderr.columns || 80) - 1)}\r`);
  }, PROGRESS_EVERY_MS);
  try {
    return await work((next) => {
      text = next;
    });
  } finally {
    clearInterval(timer);
    io.stderr.write("\x1b[K");
  }
}

export const formatCount = (count: number): string => count.toLocaleString("en-US");

/** "1 session", "2 sessions". */
export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${["B", "KB", "MB", "GB"][power]}`;
}

export function formatAge(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / (24 * 60))}d ago`;
}
