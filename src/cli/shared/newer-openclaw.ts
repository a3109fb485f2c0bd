import { existsSync } from "node:fs";
import { join } from "node:path";
import { findDatabases } from "../../import/openclaw/find-databases.js";
import { STORE } from "../../storage/files/names.js";
import type { Io } from "./io.js";
import type { StoreOptions } from "./options.js";
import { expandPath, type Settings } from "./settings.js";

export interface NewerOpenClaw {
  stateDir: string;
  /** What the folder is, and how to import it. */
  advice: string;
  /** The selected folder has a store of ours as well. */
  hasStore: boolean;
}

const forShell = (path: string): string => (/^[\w./:\\-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);

/** Whether the store that the options select is OpenClaw's, in the form that has to be imported. It would look empty. */
export async function findNewerOpenClaw(
  io: Io,
  { store, agent, allAgents }: StoreOptions,
  settings: Settings,
): Promise<NewerOpenClaw | undefined> {
  const pattern = expandPath(store ?? settings.defaultStore, io).replace(/[/\\]sessions\.json$/, "");
  const dir = pattern.replaceAll("{agentId}", agent ?? "main");
  const [database] = await findDatabases((allAgents && pattern.split("{agentId}")[0]) || dir);
  if (!database) return undefined;
  const { stateDir } = database;
  return {
    stateDir,
    hasStore: existsSync(join(dir, STORE)),
    advice:
      "This is a folder of OpenClaw 2026.9 or later. Its sessions are in SQLite, and Threadkeep sees them only after an import: " +
      `threadkeep import ${forShell(stateDir)} './sessions/{agentId}' --all-agents`,
  };
}
