import { type Entry, type Header, newHeader } from "../../transcript/entry.js";
import type { FoundSession } from "../shared/find-session.js";
import type { Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { formatBytes, safeJson, warn, withProgress } from "../shared/output.js";
import { withHistory } from "./find-history.js";
import { asMarkdown } from "./markdown.js";
import { entriesOf, transcriptsOf } from "./whole-history.js";

export function exportSession(io: Io, name: string, options: StoreOptions & { format: string }): Promise<void> {
  const report = (problem: string): void => warn(io, problem);
  return withHistory(io, name, options, async (found) => {
    const transcripts = await transcriptsOf(found, report);
    const entries = entriesOf(found.storage, transcripts, report);
    const pieces =
      options.format === "jsonl" ? asJsonl(found, transcripts[0]?.header, entries) : asMarkdown(found.key, entries);
    const write = async (update?: (text: string) => void): Promise<void> => {
      let bytes = 0;
      for await (const piece of pieces) {
        io.signal.throwIfAborted();
        io.stdout.write(piece);
        bytes += Buffer.byteLength(piece);
        update?.(`Exported ${formatBytes(bytes)}`);
        await io.stdout.drained?.();
      }
    };
    // On a terminal, the text itself shows the progress.
    await (io.stdout.isTTY ? write() : withProgress(io, "Exporting", write));
  });
}

/** One transcript that stands on its own. */
async function* asJsonl(
  { key, row }: FoundSession,
  first: Header | undefined,
  entries: AsyncIterable<Entry>,
): AsyncGenerator<string> {
  const { timestamp = "", cwd = "" } = first ?? {};
  yield `${safeJson(newHeader(row.sessionId, timestamp, cwd, key))}\n`;
  for await (const entry of entries) yield `${safeJson(entry)}\n`;
}
