import { ThreadkeepError } from "../shared/error.js";
import { copyJson, isSameJson } from "../shared/json.js";
import * as z from "../shared/schema.js";
import { storableCopy } from "../shared/storable.js";
import { validate } from "../shared/validate.js";
import { checkSessionId } from "../transcript/log-name.js";
import { withTimes } from "./carry-over.js";
import type { SessionEntry } from "./session-entry.js";

const anyObject = z.object({});
const time = z.number().optional();
const patchSchema = z.object({
  sessionStartedAt: time,
  lastInteractionAt: time,
  owner: z.string().min(1).optional(),
  sendPolicy: z.enum(["allow", "deny"]).optional(),
  chatType: z.enum(["direct", "group", "channel", "room"]).optional(),
});

type Patch = Partial<SessionEntry>;

/** A host's update as a function from row to row. A patch is copied at once, since the host may reuse it. */
export function rowChanger(
  change: Patch | ((row: SessionEntry) => Patch),
  now: () => number,
): (row: SessionEntry) => SessionEntry {
  if (typeof change !== "function") {
    const patch = copyPatch(change);
    return (row) => withTimes(patchRow(row, patch), Object.keys(patch), now());
  }
  return (row) => {
    const patch = copyPatch(change(copyJson(row)));
    // A function may hand the whole row back.
    const written = Object.keys(patch).filter((field) => !isSameJson(patch[field], row[field]));
    return withTimes(patchRow(row, patch), written, now());
  };
}

/** A field that is `undefined` stays so, which removes it from the row. */
function copyPatch(patch: Patch): Patch {
  if (patch instanceof Promise) {
    patch.catch(() => {});
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "The function given to update runs under a lock, so it cannot be async.",
    );
  }
  validate(anyObject, patch, "INVALID_ARGUMENT", "row update");
  const copy = storableCopy(patch, "INVALID_ARGUMENT", "row update") as Patch;
  const cleared = Object.keys(patch).filter((field) => !Object.hasOwn(copy, field));
  return { ...copy, ...Object.fromEntries(cleared.map((field) => [field, undefined])) };
}

function patchRow(row: SessionEntry, patch: Patch): SessionEntry {
  const changed = Object.fromEntries(Object.entries(patch).filter(([field, value]) => value !== row[field]));
  validate(patchSchema, changed, "INVALID_ARGUMENT", "row update");
  if ("sessionId" in changed) checkSessionId(changed.sessionId);
  if ("sessionId" in changed || "sessionFile" in changed) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "update cannot point a key at another transcript: leave out sessionId and sessionFile.",
    );
  }
  const patched: SessionEntry = { ...row, ...changed };
  for (const field in changed) if (changed[field] === undefined) delete patched[field];
  return patched;
}
