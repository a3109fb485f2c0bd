import { ThreadkeepError } from "../../shared/error.js";

export function stillHeld(key: string, waitedMs: number): ThreadkeepError {
  const message = `Another writer still holds the session ${JSON.stringify(key)} after ${waitedMs} ms. Try again when it has finished.`;
  return new ThreadkeepError("SESSION_BUSY", message);
}

export function goneWhileRead(name: string): ThreadkeepError {
  const message = `${name} was replaced or deleted while it was being read. Read it again.`;
  return new ThreadkeepError("STORAGE_FAILED", message);
}

export function newerTables(product: string, found: number, known: number): ThreadkeepError {
  const message = `The tables in ${product} have version ${found}, and this release knows up to ${known}. Upgrade threadkeep.`;
  return new ThreadkeepError("STORAGE_FAILED", message);
}
