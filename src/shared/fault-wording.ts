import type { ZodIssueOptionalMessage } from "./schema.js";

const UNITS: Record<string, string> = { string: "characters", array: "items" };
const TYPES: Record<string, string> = { integer: "int" };

const quoted = (values: readonly unknown[], between: string): string =>
  values.map((value) => JSON.stringify(value)).join(between);

function typeOf(value: unknown): string {
  if (value === null || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object") return typeof value;
  if (Array.isArray(value)) return "array";
  return value.constructor === Object ? "object" : (value.constructor?.name ?? "object");
}

function bound(type: string, sign: string, isInclusive: boolean, limit: number | bigint): string {
  const edge = `${sign}${isInclusive ? "=" : ""}${limit}`;
  return `expected ${type} to ${UNITS[type] ? `have ${edge} ${UNITS[type]}` : `be ${edge}`}`;
}

/** Says what was expected, which zod's "Required" does not, and never repeats the value, which may be a secret. */
export function wordingOf(issue: ZodIssueOptionalMessage, value: unknown): string | undefined {
  const mismatch = (type: string): string => `Invalid input: expected ${type}, received ${typeOf(value)}`;
  switch (issue.code) {
    case "invalid_type":
      // An enum gives its options as its type.
      if (issue.expected.startsWith("'"))
        return `Invalid option: expected one of ${issue.expected.replaceAll("'", '"').replaceAll(" | ", "|")}`;
      return mismatch(TYPES[issue.expected] ?? issue.expected);
    case "not_finite":
      return mismatch("number");
    case "invalid_literal":
      return `Invalid input: expected ${JSON.stringify(issue.expected)}`;
    case "invalid_enum_value":
      return `Invalid option: expected one of ${quoted(issue.options, "|")}`;
    case "too_small":
      return `Too small: ${bound(issue.type, ">", issue.inclusive, issue.minimum)}`;
    case "too_big":
      return `Too big: ${bound(issue.type, "<", issue.inclusive, issue.maximum)}`;
    case "unrecognized_keys":
      return `Unrecognized key${issue.keys.length > 1 ? "s" : ""}: ${quoted(issue.keys, ", ")}`;
    default:
      return undefined;
  }
}
