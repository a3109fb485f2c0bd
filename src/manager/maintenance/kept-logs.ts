import { hasCode } from "../../shared/error.js";
import { lazy } from "../../shared/memo.js";
import { isLogName } from "../../storage/files/names.js";
import type { Storage } from "../../storage/storage.js";
import { keepersOf, type LogFacts } from "../../store/log-class.js";

const TRAJECTORY_ENDS = [".trajectory.jsonl", ".trajectory-path.json"];

/** The names that follow from a reference alone. */
const usualNamesOf = (reference: string): string[] => [
  reference,
  ...(reference.endsWith(".jsonl") ? TRAJECTORY_ENDS.map((end) => reference.slice(0, -".jsonl".length) + end) : []),
];

/** The few names that do not: a topic's, and any with capitals. Those of copies have two, always in the same places. */
async function unusualNames(logs: AsyncIterable<LogFacts>): Promise<Map<string, string[]>> {
  const byKeeper = new Map<string, string[]>();
  for await (const { name } of logs) {
    for (const keeper of keepersOf(name)) {
      if (!usualNamesOf(respelt(keeper)).includes(name) && /\.jsonl?$/.test(keeper))
        byKeeper.set(keeper, [...(byKeeper.get(keeper) ?? []), name]);
    }
  }
  return byKeeper;
}

const respelt = (reference: string): string => reference.replace(/^(\d{4}-\d\d-\d\d)t([\d-]{12})z_/, "$1T$2Z_");

/** Gives a way to find the logs that some references keep, without a listing for each or the whole of one in memory. */
export function logsKeptBy(
  storage: Storage,
  allLogs: () => AsyncIterable<LogFacts>,
): (references: readonly string[]) => Promise<LogFacts[]> {
  const unusual = lazy(() => unusualNames(allLogs()));
  return async (references) => {
    const others = await unusual();
    const names = references.flatMap((name) => [...usualNamesOf(respelt(name)), ...(others.get(name) ?? [])]);
    const logs: LogFacts[] = [];
    for (const name of new Set(names)) {
      const log = await storage.statLog(name).catch(unlessUnsafe);
      if (log && isLogName(name)) logs.push(log);
    }
    return logs;
  };
}

/** A row may name anything. */
function unlessUnsafe(error: unknown): undefined {
  if (!hasCode(error, "UNSAFE_ID")) throw error;
}
