import type { LockOptions, LogLine, Storage } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";

/** By name. Each gets two storages on one empty store. */
export type Checks = Record<string, (one: Storage, other: Storage) => Promise<void>>;

export const LOG = "a.jsonl";
export const ONCE: LockOptions = { acquireTimeoutMs: 0, staleMs: 600_000 };
export const PATIENT: LockOptions = { ...ONCE, acquireTimeoutMs: 20_000 };

/** Texts that careless quoting, encoding or comparing would change or confuse. */
export const AWKWARD = [
  ...["a", "A", "a ", "a\0b", "a\ud800", "a\udc00", "a\ufffd", '"a"', "\\u0000", "é", "e\u0301", "🧵\u2028"],
  ...["__proto__", "constructor", "it's; -- $1 %_ {,}", "../a", "NULL"],
];

export const rowWith = (fields: object = {}): SessionEntry => ({ sessionId: "s", updatedAt: 1, ...fields });

export async function collect(batches: AsyncIterable<LogLine[]>): Promise<LogLine[]> {
  const all: LogLine[][] = [];
  for await (const batch of batches) all.push(batch);
  return all.flat();
}

export async function textsOf(storage: Storage, name: string = LOG): Promise<string[]> {
  return (await collect(storage.readLog(name))).map(({ text }) => text);
}
