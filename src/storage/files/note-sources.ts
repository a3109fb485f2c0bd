import { joinBytes } from "../../shared/bytes.js";
import { hashOf } from "../../shared/hash.js";
import { parseJson } from "../../shared/json.js";
import { decodeUtf8 } from "../../shared/platform/bytes.js";
import * as z from "../../shared/schema.js";
import { appendNotes, changeLines } from "./workspace.js";

// What each flush wrote and from which entries. It is kept apart, so that the notes stay plain Markdown, and has no text.

const flushSchema = z.object({
  file: z.string().regex(/^memory\/(?:[\da-f]+\/)?[\d-]+\.md$/),
  sources: z.array(z.string()),
  lines: z.array(z.string()),
  at: z.number().optional(),
});

/** `at` is when the last of the `sources` was stored, which says on which side of a reset the notes belong. */
export type Flush = z.infer<typeof flushSchema>;
export type SourcedText = Omit<Flush, "lines"> & { text: string };

export const flushIn = (record: string): Flush | undefined => flushSchema.safeParse(parseJson(record)).data;

export const recordsOf = (key: string): string => `.threadkeep/notes/${hashOf(key, 16)}.jsonl`;

/** An editor may change the ends of lines, which is no edit of the words. */
const fingerprintOf = (line: string): string => hashOf(line.replace(/^\uFEFF/, "").trimEnd(), 12);

export async function recordFlush(workspace: string, key: string, { text, ...flush }: SourcedText): Promise<void> {
  const lines = text.trimEnd().split("\n").map(fingerprintOf);
  await appendNotes(workspace, recordsOf(key), JSON.stringify({ ...flush, lines }));
}

/** Removes the lines that were written from any of these entries and are unchanged. Gives each flush's sources. */
export async function removeSourcedNotes(
  workspace: string,
  key: string,
  gone: ReadonlySet<string> | "all",
): Promise<string[][]> {
  const removed: string[][] = [];
  await changeLines(workspace, recordsOf(key), async (records) => {
    const kept: Uint8Array[] = [];
    for (const record of records) {
      const flush = flushIn(decodeUtf8(record));
      if (flush && (gone === "all" || flush.sources.some((id) => gone.has(id)))) {
        await changeLines(workspace, flush.file, async (lines) => without(lines, flush.lines));
        removed.push(flush.sources);
      } else kept.push(record);
    }
    return kept;
  });
  return removed;
}

/** The lines that a key's flushes wrote and that are unchanged, flush by flush. */
export async function* sourcedNotes(workspace: string, key: string): AsyncGenerator<{ file: string; text: string }> {
  const read = async (file: string): Promise<Uint8Array[]> => {
    let all: Uint8Array[] = [];
    await changeLines(workspace, file, async (lines) => {
      all = lines;
      return lines;
    });
    return all;
  };
  for (const record of await read(recordsOf(key))) {
    const flush = flushIn(decodeUtf8(record));
    if (!flush) continue;
    const lines = await read(flush.file);
    const others = new Set(without(lines, flush.lines));
    yield { file: flush.file, text: decodeUtf8(joinBytes(lines.filter((line) => !others.has(line)))) };
  }
}

/** Divides a file's text among the flushes that wrote to it. The `rest` is of unknown origin. */
export function byFlush(text: string, flushes: readonly Flush[]): { written: string[]; rest: string } {
  const lines = text.split(/\r\n?|\n/);
  const prints: Array<string | undefined> = lines.map(fingerprintOf);
  const written = flushes.map((flush) =>
    take(prints, flush.lines)
      .map((at) => lines[at])
      .join("\n"),
  );
  return { written, rest: lines.filter((_, at) => prints[at] !== undefined).join("\n") };
}

function without(lines: readonly Uint8Array[], written: readonly string[]): Uint8Array[] {
  const taken = new Set(
    take(
      lines.map((line) => fingerprintOf(decodeUtf8(line))),
      written,
    ),
  );
  return lines.filter((_, at) => !taken.has(at));
}

/**
 * Strikes a flush's lines from `prints`, and gives their places. Each goes once, since the same words elsewhere are
 * someone else's. An intact block is the surest match.
 */
function take(prints: Array<string | undefined>, written: readonly string[]): number[] {
  const taken: number[] = [];
  let from = Math.max(
    0,
    prints.findIndex((_, at) => written.every((print, offset) => prints[at + offset] === print)),
  );
  for (const print of written) {
    const next = prints.indexOf(print, from);
    const at = next < 0 ? prints.lastIndexOf(print) : next;
    if (at < 0) continue;
    prints[at] = undefined;
    taken.push(at);
    from = at;
  }
  return taken;
}
