import { isObject } from "../shared/json.js";
import * as z from "../shared/schema.js";
import { WORDED } from "../shared/validate.js";

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTES = { b: 1, kb: 1024, mb: 1024 ** 2, gb: 1024 ** 3 };

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const DM_SCOPES = ["main", "per-peer", "per-channel-peer", "per-account-channel-peer"] as const;

export const count = z.int().nonnegative();
export const positiveCount = z.int().positive();
export const ratio = z.number().min(0).max(1);
export const name = z.string().trim().min(1);

export const isComment = (key: string): boolean => key.startsWith("_comment");

/** Adds up terms such as `1h30m`. Gives NaN for anything else. */
function sumOfTerms(text: string, units: Record<string, number>): number {
  let sum = 0;
  let end = 0;
  for (const [term, amount, unit = ""] of text.matchAll(/(\d+(?:\.\d+)?) *([a-z]+) */gy)) {
    sum += Number(amount) * (units[unit] ?? Number.NaN);
    end += term.length;
  }
  return end > 0 && end === text.length ? Math.round(sum) : Number.NaN;
}

function quantity<Input>(units: Record<string, number>, expected: string, bareUnit = ""): z.ZodType<number, Input> {
  return z.custom<Input>().transform((value, context) => {
    const text = typeof value === "string" || typeof value === "number" ? String(value).trim().toLowerCase() : "";
    const amount = sumOfTerms(/^[\d.]+$/.test(text) ? text + bareUnit : text, units);
    if (!Number.isSafeInteger(amount))
      context.addIssue({ code: "custom", fatal: true, message: `expected ${expected}` });
    return amount;
  });
}

export const duration = quantity<string>(MILLISECONDS, 'a duration with a unit (ms, s, m, h, d), such as "1h30m"');
/** OpenClaw reads a bare number as days here. Milliseconds would delete nearly everything. */
export const age = quantity<string | number>(MILLISECONDS, 'a duration (ms, s, m, h, d), such as "30d"', "d");
export const byteSize = quantity<string | number>(BYTES, 'bytes or a size (b, kb, mb, gb), such as "20mb"', "b");

export function orFalse<Input>(schema: z.ZodType<number, Input>): z.ZodType<number | false, Input | false> {
  return z.union([z.literal(false), schema], z.saying('expected false or a duration (ms, s, m, h, d), such as "24h"'));
}

/** The plain record that each dictionary stands for. */
export const recordOf: WeakMap<z.ZodTypeAny, z.ZodRecord> = new WeakMap();

/** A record whose keys the user chooses. `z.record` would drop the key `__proto__`. */
export function dictionary<Output, Input>(
  value: z.ZodType<Output, Input>,
  normalise: (key: string) => string = (key) => key,
): z.ZodType<Record<string, Output>, Record<string, Input> | undefined> {
  const schema = z
    .custom<Record<string, Input>>(isObject, "expected an object")
    .transform((given, context) => {
      const record: Record<string, Output> = Object.create(null);
      for (const [key, entry] of Object.entries(given)) {
        if (isComment(key)) continue;
        const result = value.safeParse(entry, WORDED);
        if (result.success) record[normalise(key)] = result.data;
        for (const { path, message } of result.error?.issues ?? [])
          context.addIssue({ code: "custom", fatal: true, path: [key, ...path], message });
      }
      return record;
    })
    .default({});
  recordOf.set(schema, z.record(value));
  return schema;
}
