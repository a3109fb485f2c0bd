import { type ErrorCode, ThreadkeepError } from "./error.js";
import { wordingOf } from "./fault-wording.js";
import * as z from "./schema.js";

export const aFunction: z.ZodType = z.custom((value) => typeof value === "function", "expected a function");

const errorMap: z.ZodErrorMap = (issue, { data, defaultError }) => ({
  message: wordingOf(issue, data) ?? defaultError,
});

/** The options of a parse whose faults someone will read. */
export const WORDED = { errorMap };

/** Parses `value`, or throws a coded error that names the path of each fault. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, code: ErrorCode, subject: string): T {
  return accepted(schema.safeParse(value, WORDED), code, subject);
}

type Parsed<T> =
  { success: true; data: T } | { success: false; error: { issues: Array<{ path: PropertyKey[]; message: string }> } };

/** The same for a parse that has been made, as with an SDK's own schema. */
export function accepted<T>(result: Parsed<T>, code: ErrorCode, subject: string): T {
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new ThreadkeepError(code, `Invalid ${subject}. ${faults.join("; ")}`, { cause: result.error });
}
