import { byteLength } from "../shared/platform/bytes.js";

// What the storages have in common, and what they refuse in the same words.

import { messageOf, ThreadkeepError } from "../shared/error.js";
import { MAX_LINE_BYTES } from "../shared/limits.js";
import { numberOrZero } from "../shared/numbers.js";
import type { RowQuery, Storage } from "./storage.js";

/** The log half of a storage. */
export type Logs = Pick<Storage, Exclude<Extract<keyof Storage, `${string}Log${string}`>, "findLogs">>;

export type Place = NonNullable<RowQuery["after"]>;

export const byText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/** The order of `findRows`, for a storage that sorts in memory. */
export const newestFirst = (a: Place, b: Place): number =>
  numberOrZero(b.updatedAt) - numberOrZero(a.updatedAt) || byText(a.key, b.key);

/** Refuses a storage that was written before there were queries. */
export function checkQueries(storage: Storage): void {
  const missing = (["findRows", "countRows", "findLogs"] as const).filter(
    (name) => typeof storage[name] !== "function",
  );
  if (missing.length === 0) return;
  throw new ThreadkeepError(
    "INVALID_CONFIG",
    `This storage lacks ${missing.join(", ")}. Wrap it in withScanningQueries(storage) from "threadkeep" or, ` +
      "for a large store, implement them with indexes as docs/storage.md describes.",
  );
}

/** Refuses a line that would not read back as it was written. */
export function checkLine(line: string): void {
  if (line.includes("\n")) {
    throw new ThreadkeepError("INVALID_ARGUMENT", "A line of a log cannot hold a line break. Escape it, as JSON does.");
  }
  if (line.length * 3 > MAX_LINE_BYTES && byteLength(line) > MAX_LINE_BYTES) {
    throw new ThreadkeepError(
      "LIMIT_EXCEEDED",
      `An entry of ${byteLength(line)} bytes is over the limit of ${MAX_LINE_BYTES}. Store its content elsewhere and send a reference.`,
    );
  }
}

export function unstorableRow(key: string, cause: unknown): ThreadkeepError {
  const message = `The new row for ${JSON.stringify(key)} cannot be stored as JSON: ${messageOf(cause)}`;
  return new ThreadkeepError("INVALID_ARGUMENT", message, { cause });
}

export function foreignLock(): ThreadkeepError {
  return new ThreadkeepError("INVALID_ARGUMENT", "This lock is from another storage. Pass the one that lock() gave.");
}
