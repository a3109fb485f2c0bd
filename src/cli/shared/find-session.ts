import { ThreadkeepError } from "../../shared/error.js";
import { headOf } from "../../shared/text.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { StoreLocation } from "./locations.js";

export interface FoundSession {
  key: string;
  row: SessionEntry;
}

const LEAST_LIKENESS = 0.4;

/** A session by its key, its session id, or the end of its key (`42` for `agent:main:chat:42`) if only one ends so. */
export async function findSession({ storage, path }: StoreLocation, name: string): Promise<FoundSession> {
  const exact = await storage.getRow(name);
  if (exact) return { key: name, row: exact };
  const all = (await storage.listRows()).map(([key, row]) => ({ key, row }));
  const byId = all.find(({ row }) => row.sessionId === name);
  const matches = byId ? [byId] : all.filter(({ key }) => key.endsWith(`:${name}`) || hasId(key, name));
  if (matches[0] && matches.length === 1) return matches[0];

  const keysOf = (sessions: FoundSession[]): string[] => sessions.map(({ key }) => key);
  const near = matches.length > 0 ? keysOf(matches).slice(0, 5) : nearestNames(name, keysOf(all));
  const fault = matches.length > 0 ? `${matches.length} keys end in "${name}"` : `There is no session "${name}"`;
  const hint = near.length > 0 ? `Did you mean ${near.join(" or ")}?` : '"threadkeep sessions" lists the keys.';
  throw new ThreadkeepError("INVALID_TARGET", `${fault} in ${path}. ${hint}`);
}

/** A key may hold its id escaped. A chat's threads and heartbeat do not go by its id. */
function hasId(key: string, name: string): boolean {
  const { id, parentKey } = parseSessionKey(key);
  return id === name && parentKey === undefined;
}

function letterPairs(text: string): Set<string> {
  const padded = `:${headOf(text, 200).toLowerCase()}:`;
  return new Set(Array.from({ length: padded.length - 1 }, (_, index) => padded.slice(index, index + 2)));
}

/** Up to three keys that share most letter pairs with a name, comparing as many segments as the name has. */
function nearestNames(name: string, keys: string[]): string[] {
  const wanted = letterPairs(name);
  const segments = name.split(":").length;
  const likeness = (key: string): number => {
    const pairs = letterPairs(key.split(":").slice(-segments).join(":"));
    return (2 * [...pairs].filter((pair) => wanted.has(pair)).length) / (pairs.size + wanted.size);
  };
  const ranked = keys.map((key) => ({ key, score: likeness(key) })).sort((a, b) => b.score - a.score);
  const least = Math.max(LEAST_LIKENESS, (ranked[0]?.score ?? 0) - 0.1);
  return ranked.slice(0, 3).flatMap(({ key, score }) => (score >= least ? key : []));
}
