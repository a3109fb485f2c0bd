import { isObject } from "../shared/json.js";
import * as z from "../shared/schema.js";
import { storableCopy } from "../shared/storable.js";
import { validate } from "../shared/validate.js";
import type { CustomEntry, Entry } from "./entry.js";

/** A record of the host's own, which the model never sees. */
export type HostEntry = Pick<CustomEntry, "type" | "customType" | "data">;

const OURS = /^threadkeep\./i;

const schema = z.lazy(() =>
  z.strictObject({
    type: z.literal("custom"),
    customType: z
      .string()
      .min(1)
      .refine((name) => !OURS.test(name), "names that begin with threadkeep. are taken"),
    data: z.unknown().optional(),
  }),
);

export function isHostEntry(input: unknown): input is HostEntry {
  return isObject(input) && input.type === "custom" && input.role === undefined;
}

/** Whether a stored entry is one that has no bearing on the context. */
export function isHostData(entry: Entry): boolean {
  return entry.type === "custom" && !OURS.test(entry.customType);
}

export function checkHostEntry(input: HostEntry): HostEntry {
  return validate(schema, storableCopy(input, "INVALID_ARGUMENT", "custom entry"), "INVALID_ARGUMENT", "custom entry");
}
