import { existsSync } from "node:fs";
import type { SessionManager, SessionManagerOptions } from "../../index.js";
import { ThreadkeepError } from "../../shared/error.js";
import { databaseLocations } from "./database-locations.js";
import type { Io } from "./io.js";
import { folderLocations, type StoreLocation } from "./locations.js";
import type { StoreOptions } from "./options.js";
import { warn } from "./output.js";
import { isDatabaseUrl } from "./redact.js";
import { modelOf } from "./row-model.js";
import { loadSettings, type Settings } from "./settings.js";

export interface Store extends StoreLocation, Settings {
  /** A new manager on this store, which is closed with it. By default it is offline; `modelOf` gives a row's model. */
  manager(options?: Partial<Omit<SessionManagerOptions, "dir" | "storage">>): Promise<SessionManager>;
}

interface OpenOptions extends StoreOptions {
  /** In place of loading `config`. */
  settings?: Settings;
  /** Accept a folder that was named but does not exist. */
  mayBeNew?: boolean;
}

/** Opens the stores that the options of `addStoreOptions` select, and closes them after `work`. Opening writes nothing. */
export async function withStores<T>(io: Io, options: OpenOptions, work: (stores: Store[]) => Promise<T>): Promise<T> {
  const settings = options.settings ?? (await loadSettings(io, options.config));
  const place = options.store ?? settings.defaultStore;
  const closers: Array<() => Promise<void>> = [];
  const storeAt = (found: StoreLocation): Store => {
    const { agentId, storage, dir } = found;
    const isNamed = options.store !== undefined || options.agent !== undefined;
    if (isNamed && !options.mayBeNew && dir !== undefined && !existsSync(dir))
      throw new ThreadkeepError("INVALID_ARGUMENT", `There is no folder ${dir}. Check --store and --agent.`);
    closers.push(() => storage.close());
    const manager: Store["manager"] = async (own) => {
      const { createSessionManager } = await import("../../index.js");
      let isStarted = false;
      // What a manager says as it starts is about unused settings, and most of an openclaw.json is that.
      const logger = { warn: (message: string): unknown => isStarted && warn(io, message) };
      const model = modelOf(undefined, settings.windows);
      const made = createSessionManager({
        storage,
        agent: agentId,
        config: settings.configInput,
        model,
        llm: "offline",
        memoryFlush: false,
        logger,
        ...own,
      });
      isStarted = true;
      closers.push(() => made.close());
      return made;
    };
    return { ...found, ...settings, manager };
  };
  try {
    const places = isDatabaseUrl(place)
      ? await databaseLocations(place, options, (end) => closers.push(end))
      : folderLocations(io, place, options);
    return await work(places.map(storeAt));
  } finally {
    await closeAll(closers);
  }
}

/** The same for a command that takes no `--all-agents`. */
export function withStore<T>(io: Io, options: OpenOptions, work: (store: Store) => Promise<T>): Promise<T> {
  return withStores(io, { ...options, allAgents: false }, (stores) => work(stores[0] as Store));
}

/** Last opened, first closed. One that fails does not leave the others open. */
async function closeAll(closers: Array<() => Promise<void>>): Promise<void> {
  const failures: unknown[] = [];
  for (const close of closers.toReversed()) await close().catch((error) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}
