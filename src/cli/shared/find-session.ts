import { ThreadkeepError } from "../../shared/error.js";
import { headOf } from "../../shared/text.js";
import { eachRow } from "../../storage/pages.js";
import { byText } from "../../storage/rules.js";
import type { Storage } from "../../storage/storage.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import type { StoreLocation } from "./locations.js";

export interface FoundSession {
  key: string;
  row: SessionEntry;
}

const LEAST_LIKENESS = 0.4;
const MOST_NAMED = 5;

/** A session by its key, its session id, or the end of its key (`42` for `agent:main:chat:42`) if only one ends so. */
export async function findSession({ storage, path }: StoreLocation, name: string): Promise<FoundSession> {
  const exact = await storage.getRow(name);
  if (exact) return { key: name, row: exact };
  const holders = await storage.findRows({ tags: [TAG.log(`${name}.jsonl`)] });
  // A cron job and its latest run share an id.
  const [byId] = holders.filter(([, row]) => row.sessionId === name).sort(([a], [b]) => a.length - b.length);
  if (byId) return { key: byId[0], row: byId[1] };

  // No index has the ends of keys.
  const matches: FoundSession[] = [];
  let count = 0;
  for await (const [key, row] of eachRow(storage))
    if ((key.endsWith(`:${name}`) || hasId(key, name)) && ++count <= MOST_NAMED) matches.push({ key, row });
  if (matches[0] && count === 1) return matches[0];

  const near = count > 0 ? matches.map(({ key }) => key).sort() : await nearestNames(name, storage);
  const fault = count > 0 ? `${count} keys end in "${name}"` : `There is no session "${name}"`;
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
async function nearestNames(name: string, storage: Storage): Promise<string[]> {
  const wanted = letterPairs(name);
  const segments = name.split(":").length;
  const likeness = (key: string): number => {
    const pairs = letterPairs(key.split(":").slice(-segments).join(":"));
    return (2 * [...pairs].filter((pair) => wanted.has(pair)).length) / (pairs.size + wanted.size);
  };
  let ranked: Array<{ key: string; score: number }> = [];
  for await (const [key] of eachRow(storage))
    ranked = [...ranked, { key, score: likeness(key) }]
      .sort((a, b) => b.score - a.score || byText(a.key, b.key))
      .slice(0, 3);
  const least = Math.max(LEAST_LIKENESS, (ranked[0]?.score ?? 0) - 0.1);
  return ranked.flatMap(({ key, score }) => (score >= least ? key : []));
}
