import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { AGENT_ID } from "../../store/key-segment.js";

const DATABASE = "openclaw-agent.sqlite";
const SESSIONS_TABLE = "session_nodes";

export interface AgentDatabase {
  agent: string;
  path: string;
  /** The state folder that it is in, or else its own folder. */
  stateDir: string;
}

/** Finds OpenClaw's session databases from a state folder, or from a folder or file in one. It needs no SQLite. */
export async function findDatabases(place: string): Promise<AgentDatabase[]> {
  const inAgent = join("agent", DATABASE);
  const agentsIn = (dir: string): string[] =>
    existsSync(dir) && statSync(dir).isDirectory() ? readdirSync(dir).map((id) => join(dir, id, inAgent)) : [];
  const candidates = [
    ...agentsIn(join(place, "agents")),
    ...(basename(place) === "agents" ? agentsIn(place) : []),
    ...(basename(place) === "sessions" ? [join(dirname(place), inAgent)] : []),
    basename(place) === DATABASE ? place : join(place, DATABASE),
    join(place, inAgent),
  ];
  const found: AgentDatabase[] = [];
  for (const path of candidates.sort())
    if ((await namesSessions(path)) || (await namesSessions(`${path}-wal`))) found.push(described(path));
  return found;
}

function described(path: string): AgentDatabase {
  const home = dirname(dirname(path));
  return basename(dirname(home)) === "agents" && AGENT_ID.test(basename(home))
    ? { agent: basename(home).toLowerCase(), path, stateDir: dirname(dirname(home)) }
    : { agent: "main", path, stateDir: dirname(path) };
}

/** Earlier releases have a database of the same name for other things. SQLite stores its schema as plain text. */
async function namesSessions(path: string): Promise<boolean> {
  if (!existsSync(path)) return false;
  // No page of a database straddles two chunks, and the name is in many places.
  for await (const chunk of createReadStream(path)) if ((chunk as Buffer).includes(SESSIONS_TABLE)) return true;
  return false;
}
