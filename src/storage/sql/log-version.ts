import type { LogInfo } from "../storage.js";

/** A version begins with the log's id. A log that is replaced gets a new id, and none is used twice. */
export const hasOnlyGrown = (before: LogInfo, after: LogInfo): boolean =>
  before.version.split(":", 1)[0] === after.version.split(":", 1)[0];
