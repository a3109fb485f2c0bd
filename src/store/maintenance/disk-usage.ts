import { sumOf } from "../../shared/numbers.js";
import type { SessionEntry } from "../session-entry.js";
import type { LogFacts } from "./log-class.js";

export interface KeyedRow {
  key: string;
  row: SessionEntry;
}

/** What a row takes up in `sessions.json`, less the braces around the store. */
export function rowBytes({ key, row }: KeyedRow): number {
  return Buffer.byteLength(JSON.stringify({ [key]: row }, null, 2)) - 2;
}

export function diskUsage(rows: readonly KeyedRow[], logs: readonly LogFacts[]): number {
  return sumOf(rows, rowBytes) + sumOf(logs, ({ bytes }) => bytes);
}
