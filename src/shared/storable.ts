import { type ErrorCode, ThreadkeepError } from "./error.js";
import { MAX_NESTING } from "./limits.js";

/** A copy of `value` as JSON would give it back. What JSON would mangle, such as bytes or a `Map`, is refused. */
export function storableCopy(value: unknown, code: ErrorCode, subject: string): unknown {
  const path: string[] = [];
  const copy = (item: unknown): unknown => {
    if (isKeptAsItIs(item)) return item;
    if (typeof item === "bigint" || item instanceof Map || item instanceof Set || isBinary(item)) {
      const fault = `${path.join(".")}: a ${item.constructor.name} cannot be stored as JSON`;
      throw new ThreadkeepError(
        code,
        `Invalid ${subject}. ${fault}. Give bytes as base64, and the rest as plain data.`,
      );
    }
    if (typeof item === "function" || typeof item === "symbol") return undefined;
    if (typeof item === "number") return Object.is(item, -0) ? 0 : null;
    if (typeof item !== "object" || item === null) return item;
    if (path.length >= MAX_NESTING) {
      const fault = `refers to itself or is nested more than ${MAX_NESTING} levels deep`;
      throw new ThreadkeepError(
        "LIMIT_EXCEEDED",
        `The ${subject} ${fault}, at ${path.slice(0, 6).join(".")}. Flatten it.`,
      );
    }
    if ("toJSON" in item && typeof item.toJSON === "function") return copyField("toJSON", item.toJSON());
    if (Array.isArray(item)) return Array.from(item, (inner, index) => copyField(String(index), inner) ?? null);
    const fields: Record<string, unknown> = { ...item };
    for (const name of Object.keys(fields)) {
      if (isKeptAsItIs(fields[name])) continue;
      fields[name] = copyField(name, fields[name]);
      if (fields[name] === undefined) delete fields[name];
    }
    return fields;
  };
  const copyField = (name: string, item: unknown): unknown => {
    path.push(name);
    const result = copy(item);
    path.pop();
    return result;
  };
  return copy(value);
}

/** JSON has no negative zero. */
const isKeptAsItIs = (value: unknown): boolean =>
  typeof value === "string" || typeof value === "boolean" || (Number.isFinite(value) && !Object.is(value, -0));

function isBinary(value: unknown): value is object {
  if (typeof value !== "object" || value?.constructor === Object) return false;
  return ArrayBuffer.isView(value) || value instanceof ArrayBuffer || value instanceof Blob;
}
