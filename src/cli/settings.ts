import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Config, ConfigInput } from "../config/config.js";
import { loadConfig } from "../config/load-config.js";
import { resolveConfig } from "../config/resolve-config.js";
import type { Io } from "./io.js";

export interface Settings {
  stateDir: string;
  /** The file that was named or found, if any. */
  configPath: string | undefined;
  /** As written, for a manager. */
  configInput: ConfigInput;
  config: Config;
  /** With `lenient`: why the file was passed over for the defaults. */
  configError?: unknown;
}

/** An absolute path, with a leading `~` expanded. */
export function expandPath(path: string, { env }: Io): string {
  return resolve(path.replace(/^~(?=$|[/\\])/, () => env.HOME || homedir()));
}

export async function loadSettings(io: Io, named: string | undefined, lenient = false): Promise<Settings> {
  const stateDir = expandPath(io.env.OPENCLAW_STATE_DIR?.trim() || "~/.openclaw", io);
  const usual = join(stateDir, "openclaw.json");
  const configPath = named === undefined ? [usual].find((path) => existsSync(path)) : expandPath(named, io);
  const settingsFrom = (configInput: ConfigInput): Settings => {
    return { stateDir, configPath, configInput, config: resolveConfig(configInput, io.env).config };
  };
  try {
    return settingsFrom(configPath === undefined ? {} : await loadConfig(configPath));
  } catch (configError) {
    if (!lenient) throw configError;
    return { ...settingsFrom({}), configError };
  }
}
