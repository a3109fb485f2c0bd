import type { RowWriteOptions, Storage } from "../storage/storage.js";
import type { SessionEntry } from "../store/session-entry.js";

/** Removes a row if it passes the test at that very moment, and gives it. */
export async function takeRow(
  storage: Storage,
  key: string,
  test: (row: SessionEntry) => boolean,
  options: RowWriteOptions,
): Promise<SessionEntry | undefined> {
  let taken: SessionEntry | undefined;
  await storage.updateRow(
    key,
    (row) => {
      taken = row && test(row) ? row : undefined;
      return taken ? undefined : row;
    },
    options,
  );
  return taken;
}
