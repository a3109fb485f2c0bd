import { randomUUID } from "node:crypto";
import { realpath, rename, rm, writeFile } from "node:fs/promises";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { Io } from "../shared/io.js";
import type { StoreOptions } from "../shared/options.js";
import { UsageError } from "../shared/options.js";
import { print, printJson, safeLine, withProgress } from "../shared/output.js";
import { expandPath } from "../shared/settings.js";
import { inspect } from "./inspect.js";
import type { Report } from "./report.js";
import { withSubject } from "./subject.js";
import { tablesOf } from "./tables.js";

export interface InspectFlags extends StoreOptions {
  window?: number;
  html?: string;
}

const USUAL_COLUMNS = 120;

export async function runInspect(io: Io, target: string, flags: InspectFlags): Promise<void> {
  const report = await withSubject(io, target, flags, (subject) =>
    withProgress(io, "Reading", (update) =>
      inspect(subject, flags.window, (text) => {
        io.signal.throwIfAborted();
        update(text);
      }),
    ),
  );
  const page = flags.html && expandPath(flags.html, io);
  if (page) await writePage(page, report);
  if (flags.json) printJson(io, report);
  else if (page) print(io, `Wrote ${safeLine(page)}`);
  else print(io, ...tablesOf(report, io.stdout.columns || USUAL_COLUMNS));
}

/** By a rename, so that an older file lends it neither its mode nor, if it is a link, its target. */
async function writePage(path: string, report: Report): Promise<void> {
  if ((await realpath(path).catch(() => path)) === report.transcript)
    throw new UsageError("--html names the transcript itself. Choose another file.");
  const { pageOf } = await import("./page.js");
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(temporary, pageOf(report), { mode: 0o600, flag: "wx" });
    await rename(temporary, path);
  } catch (cause) {
    await rm(temporary, { force: true }).catch(() => {});
    const message = `Cannot write ${path}. Check that its folder exists and is writable. ${messageOf(cause)}`;
    throw new ThreadkeepError("STORAGE_FAILED", message, { cause });
  }
}
