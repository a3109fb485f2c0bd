import { chmod, chown, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { retiredKeysIn, withoutRetiredKeys } from "../../config/retired-keys.js";
import { messageOf } from "../../shared/error.js";
import { nodeFileSystem } from "../../storage/files/node-file-system.js";
import { archiveName } from "../../transcript/log-name.js";
import type { Settings } from "../shared/settings.js";
import { keepOriginal } from "./examination.js";
import type { Fault, Findings } from "./findings.js";

export async function checkConfig(findings: Findings, { configPath, configError }: Settings): Promise<void> {
  if (configPath === undefined) return;
  if (configError)
    return findings.problem({ kind: "config-invalid", subject: configPath, detail: messageOf(configError) });
  const faults = retiredKeysIn(await readFile(configPath, "utf8")).map(
    (key): Fault => ({ kind: "config-retired-key", subject: key, detail: "It is retired, and has no effect." }),
  );
  await findings.problem(faults, { remedy: "Remove it from the file.", run: () => removeRetiredKeys(configPath) });
}

async function removeRetiredKeys(link: string): Promise<string[]> {
  const path = await realpath(link);
  const { mode, uid, gid } = await stat(path);
  const original = await keepOriginal(path, archiveName(path, "bak", Date.now()));
  const temp = `${original}.tmp`;
  const disk = nodeFileSystem();
  try {
    await writeFile(temp, withoutRetiredKeys(await readFile(path, "utf8")), { flag: "wx", mode: 0o600 });
    await disk.sync(temp);
    if (process.getuid?.() === 0) await chown(temp, uid, gid);
    await chmod(temp, mode);
    await rename(temp, path);
  } finally {
    await rm(temp, { force: true });
  }
  await disk.syncDir(dirname(path));
  return [original];
}
