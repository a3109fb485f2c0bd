import { accountMissingFrom, UNKNOWN_ACCOUNT } from "../../routing/account.js";
import { hasCode, messageOf, ThreadkeepError } from "../../shared/error.js";
import { firstFew } from "../../shared/text.js";
import { damagedName } from "../../storage/files/damaged-copies.js";
import { type Folder, versionOf } from "../../storage/files/folder.js";
import { Locks } from "../../storage/files/locks.js";
import { JOURNAL, STORE, STORE_LOCK } from "../../storage/files/names.js";
import { parseObject } from "../../storage/files/parse-object.js";
import { isPatch, isRow, type RowPatch } from "../../storage/files/row-patch.js";
import { LOCK_LIMITS } from "../../storage/files/row-store.js";
import { formatStore, type Rows } from "../../storage/files/store-format.js";
import { StoreView } from "../../storage/files/store-view.js";
import { holding } from "../../storage/holding.js";
import { counted } from "../shared/output.js";
import { type Examination, type KeyedRow, keepOriginal } from "./examination.js";
import type { Fault } from "./findings.js";
import { Lineage, readTraces, type Trace } from "./lineage.js";
import { completeRows, type Rebuilt, rebuildStore } from "./rebuild.js";
import { salvageRows } from "./salvage.js";

const LOCK_WAIT_MS = 5000;

interface Diagnosis extends Rebuilt {
  faults: Fault[];
}

/** Checks `sessions.json` and its journal. Gives the rows as they are once repaired. */
export async function checkStore(exam: Examination, folder: Folder, traces: Trace[]): Promise<KeyedRow[]> {
  let diagnosis = diagnose(folder, traces);
  const { faults, rows, fromHeaders } = diagnosis;
  await exam.findings.problem(faults, {
    remedy: `Set the store aside and write a new one: ${counted(rows.size, "row")} (${fromHeaders.length} from headers).`,
    async run() {
      const limits = { ...LOCK_LIMITS, acquireTimeoutMs: LOCK_WAIT_MS, signal: exam.signal };
      return holding(await new Locks(folder).acquire(STORE_LOCK, "the store", limits), async (lock) => {
        const version = versionOf(folder.stat(STORE));
        const check = (): void => {
          lock.renew();
          if (versionOf(folder.stat(STORE)) !== version)
            throw new ThreadkeepError("SESSION_BUSY", "It is being edited.");
        };
        diagnosis = diagnose(folder, await readTraces({ ...exam, progress: () => lock.renew() }));
        return diagnosis.faults.length > 0 ? replaceStore(folder, diagnosis.rows, check) : [];
      });
    },
  });
  for (const subject of diagnosis.lost)
    exam.findings.note({
      kind: "row-lost",
      subject,
      detail: "No transcript is known to be its current one. It starts afresh.",
    });
  const keyed = [...diagnosis.rows].filter((entry): entry is KeyedRow => isRow(entry[1]));
  for (const [subject, row] of keyed)
    if (accountMissingFrom(subject, row) === UNKNOWN_ACCOUNT)
      exam.findings.note({
        kind: "row-unclaimed",
        subject,
        detail:
          'Its transcript names no account. To go on with it, set the row\'s lastAccountId to its account, or to "default".',
      });
  return keyed;
}

function diagnose(folder: Folder, traces: readonly Trace[]): Diagnosis {
  const { patches, damaged } = readJournal(folder);
  const faults: Fault[] = [];
  if (damaged.length > 0)
    faults.push({
      kind: "journal-damaged",
      subject: JOURNAL,
      detail: `Lines that cannot be read: ${firstFew(damaged)}.`,
    });
  const view = new StoreView(folder);
  try {
    view.refresh();
  } catch (error) {
    if (!hasCode(error, "STORE_CORRUPT")) throw error;
    const detail = messageOf(error)
      .replace(folder.path(STORE), "It")
      .replace(/ It has been left.*/s, "");
    faults.unshift({ kind: "store-corrupt", subject: STORE, detail });
    return { faults, ...rebuildStore(salvageRows(folder.readText(STORE) ?? ""), patches, traces) };
  }
  const { rows, journal } = view;
  view.reset();
  const stat = folder.stat(STORE);
  const lineage = new Lineage(traces);
  // A new store is only a journal until its first fold.
  if (!stat && journal?.base !== versionOf(undefined) && lineage.current.size > 0) {
    faults.unshift({
      kind: "store-missing",
      subject: STORE,
      detail: "It is gone, but sessions' transcripts are here.",
    });
    return { faults, ...rebuildStore(new Map(), patches, traces) };
  }
  for (const [subject, row] of rows)
    if (!isRow(row)) faults.push({ kind: "row-invalid", subject, detail: "It is not an object with a sessionId." });
  // A lost journal line can only have been about a session that was written since the last fold.
  const isInDoubt = (trace: Trace | undefined): boolean =>
    damaged.length > 0 && trace !== undefined && trace.log.modifiedAt >= (stat?.modifiedAt ?? 0);
  return { faults, ...completeRows(rows, lineage, isInDoubt) };
}

function readJournal(folder: Folder): { patches: RowPatch[]; damaged: number[] } {
  const patches: RowPatch[] = [];
  const damaged: number[] = [];
  // What follows the last newline is being written, or was never acknowledged.
  for (const [index, text] of (folder.readText(JOURNAL) ?? "").split("\n").slice(0, -1).entries()) {
    const line = parseObject(text) ?? {};
    if (isPatch(line)) patches.push(line);
    else if (text.trim() !== "" && !("base" in line || "replaced" in line)) damaged.push(index + 1);
  }
  return { patches, damaged };
}

/** The store is never absent, or a running manager would begin an empty one. */
async function replaceStore(folder: Folder, rows: Rows, check: () => void): Promise<string[]> {
  const time = new Date().toISOString().replaceAll(":", "-");
  const originals: string[] = [];
  for (const name of [STORE, JOURNAL])
    if (folder.stat(name)) originals.push(await keepOriginal(folder.path(name), folder.path(damagedName(name, time))));
  await folder.syncNames();
  await folder.replace(STORE, formatStore(rows), check);
  await folder.syncNames();
  folder.remove(JOURNAL);
  await folder.syncNames();
  return originals;
}
