import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Config, ConfigInput } from "../../config/config.js";
import type { Io } from "./io.js";
import type { StatedWindows } from "./row-model.js";

export interface Settings {
  /** The file that was named or found, if any. */
  configPath: string | undefined;
  /** As written, for a manager. */
  configInput: ConfigInput;
  /** With `lenient`: why the file was passed over for the defaults. */
  configError?: unknown;
  /** Where the sessions are if no `--store` is given. */
  defaultStore: string;
  windows: StatedWindows;
  /** With every default. Its schema takes longer to load than a listing takes to run, so it is made on demand. */
  config(): Promise<Config>;
}

/** An absolute path, with a leading `~` expanded. */
export function expandPath(path: string, { env }: Io): string {
  return resolve(path.replace(/^~(?=$|[/\\])/, () => env.HOME || homedir()));
}

export async function loadSettings(io: Io, named: string | undefined, { lenient = false } = {}): Promise<Settings> {
  const stateDir = expandPath(io.env.OPENCLAW_STATE_DIR?.trim() || "~/.openclaw", io);
  const usual = join(stateDir, "openclaw.json");
  const configPath = named === undefined ? [usual].find((path) => existsSync(path)) : expandPath(named, io);
  const resolved = async (input: ConfigInput): Promise<Config> =>
    (await import("../../config/resolve-config.js")).resolveConfig(input, io.env).config;
  const defaults: Settings = {
    configPath,
    configInput: {},
    defaultStore: join(stateDir, "agents", "{agentId}", "sessions"),
    windows: { models: {} },
    config: () => resolved({}),
  };
  if (configPath === undefined) return defaults;
  try {
    const configInput = await (await import("../../config/load-config.js")).loadConfig(configPath);
    const config = await resolved(configInput);
    const defaultStore = config.session.store ?? defaults.defaultStore;
    return { configPath, configInput, defaultStore, windows: config, config: async () => config };
  } catch (configError) {
    if (!lenient) throw configError;
    return { ...defaults, configError };
  }
}
