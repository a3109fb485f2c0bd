import { hashOf } from "../../shared/hash.js";
import { isObject, parseJson } from "../../shared/json.js";
import type { Lock } from "../../storage/storage.js";
import { allTextsOf } from "../../storage/texts-of.js";
import { logsFound } from "../../storage/traces.js";
import { MARK } from "../../transcript/log-name.js";
import type { How } from "./endings.js";
import type { Runtime } from "./runtime.js";

// A mark is a log of one line that tells every process that a chat has just ended. Neither holds the key.

/** For this long after a chat has ended, only a message starts it again. */
const LATE_MS = 600_000;
const PREFIX = "ended-";

type Place = Pick<Runtime, "storage" | "now">;

interface Ending {
  at: number;
  how: unknown;
}

const nameOf = (key: string): string => `${PREFIX}${hashOf(key)}${MARK}`;

/** Call it before the row goes, so that whoever misses the row finds the mark. */
export async function markEnding({ storage, now }: Place, key: string, how: How, lock?: Lock): Promise<void> {
  await storage.writeLog(nameOf(key), [JSON.stringify({ how, at: now() })], { lock });
}

export const recentEnding = (place: Place, key: string): Promise<Ending | undefined> => inForce(place, nameOf(key));

export async function removeOldMarks(place: Place): Promise<void> {
  for await (const name of logsFound(place.storage, { prefix: PREFIX }))
    if (name.endsWith(MARK) && !(await inForce(place, name))) await place.storage.deleteLog(name);
}

async function inForce({ storage, now }: Place, name: string): Promise<Ending | undefined> {
  const mark = parseJson((await allTextsOf(storage, name)).join(""));
  if (!isObject(mark) || typeof mark.at !== "number") return undefined;
  return now() - mark.at < LATE_MS ? { at: mark.at, how: mark.how } : undefined;
}
