import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { headOf } from "../../shared/text.js";
import type { Entry } from "../../transcript/entry.js";
import type { Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { counted, print, printJson, safeLine, safeText, warn } from "../shared/output.js";
import { withHistory } from "./find-history.js";
import { type Part, passageOf, timeOf } from "./passages.js";

interface HistoryOptions extends StoreOptions {
  limit: number;
  before?: string;
  full?: boolean;
}

const SHOWN_CHARS = 1000;

export function showHistory(io: Io, name: string, options: HistoryOptions): Promise<void> {
  const { limit, before, full = false } = options;
  return withHistory(io, name, options, async ({ storage, log, key, row }) => {
    const reader = await TranscriptReader.open(storage, log, (problem) => warn(io, `${log}: ${problem}`));
    reader.checkReadable();
    const page = await abortable(reader.page(limit + 1, before), io.signal);
    if (!page)
      throw new ThreadkeepError("INVALID_ARGUMENT", `The transcript of ${key} has no entry ${JSON.stringify(before)}.`);
    // Reading the live branch reports its damage.
    await abortable(reader.branch({ keeps: () => false }), io.signal);
    const entries = page.slice(-limit);
    const hasMore = page.length > limit;
    if (options.json) return printJson(io, { key, sessionId: row.sessionId, hasMore, entries });
    print(io, `${safeLine(key)}${entries.length === 0 ? " has no entries here." : ""}`);
    if (hasMore) print(io, `For earlier entries, add --before ${safeLine(entries[0]?.id)}`);
    for (const entry of entries) print(io, "", ...linesOf(entry, full));
  });
}

function linesOf(entry: Entry, full: boolean): string[] {
  const bookkeeping = `(${safeLine("customType" in entry ? entry.customType : entry.type)})`;
  const { title, parts } = passageOf(entry) ?? { title: bookkeeping, parts: [] };
  return [`${timeOf(entry)}  ${safeLine(title, 200)}`, ...parts.flatMap((part) => partLines(part, full))];
}

/** Text stands behind a bar, so that it cannot pass for the heading of another entry. */
function partLines({ label, text = "" }: Part, full: boolean): string[] {
  const shown = full ? text : headOf(text, SHOWN_CHARS);
  return [
    label && `  [${safeLine(label, 200)}]`,
    shown && `  | ${safeText(shown).replaceAll("\n", "\n  | ")}`,
    shown.length < text.length && `  [${counted(text.length - shown.length, "more character")}; add --full]`,
  ].filter((line): line is string => Boolean(line));
}
