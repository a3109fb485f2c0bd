import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { ThreadkeepError } from "../../shared/error.js";
import { fileStorage } from "../../storage/files/file-storage.js";
import { STORE } from "../../storage/files/names.js";
import type { Storage } from "../../storage/storage.js";
import { AGENT_ID } from "../../store/key-segment.js";
import type { Io } from "./io.js";
import { type StoreOptions, UsageError } from "./options.js";
import { expandPath } from "./settings.js";

const AGENT = "{agentId}";

/** Where one agent's sessions are. */
export interface StoreLocation {
  agentId: string;
  /** For people: the path of `sessions.json`, or the database's URL without its password. */
  path: string;
  /** The folder. A database has none. */
  dir: string | undefined;
  storage: Storage;
}

/** The folder that a path means, be it the folder's own or its store's. */
function folderOf(path: string): string {
  if (basename(path) === STORE) return dirname(path);
  const found = statSync(path, { throwIfNoEntry: false });
  if (found ? found.isDirectory() : !/\.jsonl?$/i.test(path)) return path;
  throw new ThreadkeepError("INVALID_ARGUMENT", `${path} is not a store. Give a folder, or the ${STORE} in one.`);
}

/** The agents whose folder exists, given a path with `{agentId}` in it. */
function agentsUnder(pattern: string): string[] {
  const parts = pattern.split(sep);
  const at = parts.findIndex((part) => part.includes(AGENT));
  const parent = parts.slice(0, at).join(sep) + sep;
  const [before = "", after = ""] = (parts[at] ?? "").split(AGENT);
  return (existsSync(parent) ? readdirSync(parent) : [])
    .filter((name) => name.startsWith(before) && name.endsWith(after))
    .map((name) => name.slice(before.length, name.length - after.length))
    .filter((id) => AGENT_ID.test(id) && existsSync(pattern.replaceAll(AGENT, id)))
    .sort();
}

export function folderLocations(io: Io, place: string, { agent, allAgents }: StoreOptions): StoreLocation[] {
  // As a path, a mistyped URL would make a folder with the password in its name. One letter is a Windows drive.
  if (/^\s*[a-z][\w+.:-]+:\/\//i.test(place))
    throw new UsageError("A store is a folder, or a URL that begins with postgres:// or postgresql://.");
  const pattern = folderOf(expandPath(place, io));
  const isPerAgent = pattern.includes(AGENT);
  const folderName = /[/\\]agents[/\\]([^/\\]+)[/\\]sessions$/i.exec(pattern)?.[1] ?? "";
  const ownAgent = !isPerAgent && AGENT_ID.test(folderName) ? folderName : undefined;
  const ids = allAgents && isPerAgent ? agentsUnder(pattern) : [agent ?? ownAgent ?? "main"];
  return ids.map((id) => {
    const dir = pattern.replaceAll(AGENT, id);
    return { agentId: id.toLowerCase(), path: join(dir, STORE), dir, storage: fileStorage({ dir }) };
  });
}
