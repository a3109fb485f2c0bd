// What the storages have in common, and what they refuse in the same words.

import { messageOf, ThreadkeepError } from "../shared/error.js";
import { MAX_LINE_BYTES } from "../shared/limits.js";
import type { Storage } from "./storage.js";

/** The log half of a storage. */
export type Logs = Pick<Storage, Exclude<Extract<keyof Storage, `${string}Log${string}`>, "findLogs">>;

/** Refuses a line that would not read back as it was written. */
export function checkLine(line: string): void {
  if (line.includes("\n")) {
    throw new ThreadkeepError("INVALID_ARGUMENT", "A line of a log cannot hold a line break. Escape it, as JSON does.");
  }
  if (line.length * 3 > MAX_LINE_BYTES && Buffer.byteLength(line) > MAX_LINE_BYTES) {
    throw new ThreadkeepError(
      "LIMIT_EXCEEDED",
      `An entry of ${Buffer.byteLength(line)} bytes is over the limit of ${MAX_LINE_BYTES}. Store its content elsewhere and send a reference.`,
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
