import type { TranscriptReader } from "../../conversation/transcript-reader.js";
import type { Storage } from "../../storage/storage.js";
import { jobKeyOf, parseSessionKey } from "../../store/parse-key.js";
import type { Entry } from "../../transcript/entry.js";
import { asEntry, asHeader, parseRecord } from "../../transcript/parse-line.js";

/** The name that a transcript had before a reset or a deletion archived it. Any other name stays as it is. */
export const unarchivedName = (name: string): string => name.replace(/\.jsonl\.(reset|deleted)\.[^/]+$/, ".jsonl");

/** The key whose turns write a row's transcript: for a cron run, its job. */
export function writerOf(key: string): string {
  return jobKeyOf(parseSessionKey(key)) ?? key;
}

/** A file may hold anything for a timestamp. */
export function isoTimeOf({ timestamp }: Entry): string | undefined {
  const time = new Date(typeof timestamp === "string" || typeof timestamp === "number" ? timestamp : Number.NaN);
  return Number.isNaN(time.getTime()) ? undefined : time.toISOString();
}

/** A transcript's entries in stored order, with the ids that a manager gives them. `onOther` hears of each other line. */
export async function* storedEntries(
  storage: Storage,
  { name, upgraded }: TranscriptReader,
  onOther?: (line: "header" | "damaged") => void,
): AsyncGenerator<Entry> {
  const batches = upgraded ? [upgraded.map((text, position) => ({ text, position }))] : storage.readLog(name);
  for await (const batch of batches) {
    for (const { text, position } of batch) {
      const record = parseRecord(text);
      const entry = asEntry(record, position);
      if (entry) yield entry;
      else onOther?.(asHeader(record) ? "header" : "damaged");
    }
  }
}
