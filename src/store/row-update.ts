import { z } from "zod";
import { ThreadkeepError } from "../shared/error.js";
import { storableCopy } from "../shared/storable.js";
import { validate } from "../shared/validate.js";
import { checkSessionId } from "../transcript/log-name.js";
import type { SessionEntry } from "./session-entry.js";

const anyObject = z.object({});
const time = z.number().optional();
const patchSchema = z.object({
  sessionStartedAt: time,
  lastInteractionAt: time,
  sendPolicy: z.enum(["allow", "deny"]).optional(),
  chatType: z.enum(["direct", "group", "channel", "room"]).optional(),
});

/** The row with a host's patch applied, where `undefined` removes a field. */
export function patchRow(row: SessionEntry, patch: Partial<SessionEntry>): SessionEntry {
  if (patch instanceof Promise) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "The function given to update runs under a lock, so it cannot be async.",
    );
  }
  validate(anyObject, patch, "INVALID_ARGUMENT", "row update");
  const changed = Object.fromEntries(Object.entries(patch).filter(([field, value]) => value !== row[field]));
  validate(patchSchema, changed, "INVALID_ARGUMENT", "row update");
  if ("sessionId" in changed) checkSessionId(changed.sessionId);
  if ("sessionId" in changed || "sessionFile" in changed) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "update cannot point a key at another transcript: leave out sessionId and sessionFile.",
    );
  }
  const kept = Object.entries(row).filter(([field]) => !Object.hasOwn(changed, field));
  return {
    ...Object.fromEntries(kept),
    ...(storableCopy(changed, "INVALID_ARGUMENT", "row update") as object),
  } as SessionEntry;
}
