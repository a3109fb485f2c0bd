import * as z from "zod";
import { type ErrorCode, ThreadkeepError } from "./error.js";

export const aFunction: z.ZodType = z.custom((value) => typeof value === "function", "expected a function");

/** Parses `value`, or throws a coded error that names the path of each fault. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, code: ErrorCode, subject: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new ThreadkeepError(code, `Invalid ${subject}. ${faults.join("; ")}`, { cause: result.error });
}
