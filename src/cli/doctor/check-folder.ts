import { lstatSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { ThreadkeepError } from "../../shared/error.js";
import { firstFew } from "../../shared/text.js";
import { type Folder, TEMP_LIFETIME_MS } from "../../storage/files/folder.js";
import { LockFile } from "../../storage/files/lock-file.js";
import { isLogName, isOwnLockName, isTempName, JOURNAL, STORE, STORE_LOCK } from "../../storage/files/names.js";
import { isHeldByOpenClaw } from "../../storage/files/openclaw-lock.js";
import { LOCK_LIMITS } from "../../storage/files/row-store.js";
import type { Examination } from "./examination.js";
import { DRAFT_SUFFIX } from "./repair-transcript.js";

/** What is around the data: locks, temporary files and modes. */
export async function checkFolder(exam: Examination, folder: Folder): Promise<void> {
  const names = (await folder.fs.list(folder.dir)).sort();
  for (const name of names) {
    await exam.findings.reading(name, async () => {
      await checkLock(exam, folder, name);
      await checkTemp(exam, folder, name);
    });
  }
  if (process.platform !== "win32") await checkModes(exam, folder, names);
}

async function checkLock({ findings, staleMs }: Examination, folder: Folder, name: string): Promise<void> {
  const isOurs = isOwnLockName(name);
  const log = name.replace(/\.lock$/, "");
  if (!isOurs && (log === name || !isLogName(log))) return;
  const limit = name.startsWith(STORE_LOCK) ? LOCK_LIMITS.staleMs : staleMs;
  const isStale = (): boolean =>
    isOurs
      ? LockFile.isAbandoned(folder, name, limit)
      : !isHeldByOpenClaw(folder, log, { acquireTimeoutMs: 0, staleMs }) && folder.stat(name) !== undefined;
  if (!isStale()) return;
  const run = async (): Promise<string[]> => {
    if (isOurs) LockFile.clear(folder, name, limit);
    else if (isStale()) folder.remove(name);
    if (isStale()) throw new ThreadkeepError("SESSION_BUSY", `Another process is taking over ${name}.`);
    return [];
  };
  const detail = "Its holder has died, or has stopped renewing it.";
  await findings.problem({ kind: "stale-lock", subject: name, detail }, { remedy: "Remove it.", run });
}

async function checkTemp({ findings }: Examination, folder: Folder, name: string): Promise<void> {
  const stat = (isTempName(name) || name.endsWith(`.jsonl${DRAFT_SUFFIX}`)) && folder.stat(name);
  if (!stat || Date.now() - stat.modifiedAt <= TEMP_LIFETIME_MS) return;
  const run = async (): Promise<string[]> => {
    folder.remove(name);
    return [];
  };
  const detail = "A write that never finished left it.";
  await findings.problem({ kind: "temp-file", subject: name, detail }, { remedy: "Remove it.", run });
}

async function checkModes({ findings }: Examination, folder: Folder, names: string[]): Promise<void> {
  const stores = names.filter((name) => name === STORE || name === JOURNAL);
  // With no store in it, the folder may be anyone's.
  if (stores.length === 0) return;
  const openMode = (name: string): number | undefined => {
    const stat = lstatSync(folder.path(name), { throwIfNoEntry: false });
    return stat && !stat.isSymbolicLink() && stat.mode & 0o077 ? stat.mode : undefined;
  };
  const open = [".", ...stores, ...names.filter(isLogName)].filter((name) => openMode(name) !== undefined);
  if (open.length === 0) return;
  const run = async (): Promise<string[]> => {
    for (const name of open) {
      const mode = openMode(name);
      if (mode !== undefined) await chmod(folder.path(name), mode & 0o7700);
    }
    return [];
  };
  const detail = `Other users have access to ${firstFew(open.map((name) => (name === "." ? "the folder" : name)))}.`;
  await findings.problem({ kind: "file-mode", subject: folder.dir, detail }, { remedy: "Allow only the owner.", run });
}
