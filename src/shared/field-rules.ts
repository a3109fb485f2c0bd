import { type ErrorCode, ThreadkeepError } from "./error.js";
import { isObject } from "./json.js";

// For what every turn and row update is given. A schema would build a parsed copy of each, which nobody needs.

/** Gives what is wrong with a value, as `path: fault` or `: fault`. */
export type Rule = (value: unknown) => string[] | undefined;

export function expecting(expected: string, test: (value: unknown) => boolean): Rule {
  return (value) => (test(value) ? undefined : [`: expected ${expected}`]);
}

export const aString: Rule = expecting("a string", (value) => typeof value === "string");
export const aName: Rule = expecting(
  "a string that is not empty",
  (value) => typeof value === "string" && value !== "",
);
export const aNumber: Rule = expecting("a number", Number.isFinite);
export const aFlag: Rule = expecting("true or false", (value) => typeof value === "boolean");
export const anObject: Rule = expecting("an object", isObject);

export function oneOf(...options: unknown[]): Rule {
  return expecting(`one of ${options.join(", ")}`, (value) => options.includes(value));
}

function under(name: string | number, faults: string[]): string[] {
  return faults.map((fault) => (fault.startsWith(":") ? `${name}${fault}` : `${name}.${fault}`));
}

export function arrayOf(rule: Rule): Rule {
  return (value) => {
    if (!Array.isArray(value)) return [": expected an array"];
    const at = value.findIndex((item) => rule(item));
    return at < 0 ? undefined : under(at, rule(value[at]) ?? []);
  };
}

/** An object with all the `required` fields and any of the `optional` ones. If `isClosed`, it has no others. */
export function fields(required: Record<string, Rule>, optional: Record<string, Rule> = {}, isClosed = false): Rule {
  const rules = { ...required, ...optional };
  const all = Object.entries(rules).map(([name, rule]) => ({ name, rule, isRequired: name in required }));
  return (value) => {
    if (!isObject(value)) return anObject(value);
    let faults: string[] | undefined;
    all.forEach(({ name, rule, isRequired }) => {
      const field = value[name];
      const found = (field !== undefined || isRequired) && rule(field);
      if (found) faults = [...(faults ?? []), ...under(name, found)];
    });
    const unknown = isClosed && Object.keys(value).find((name) => !Object.hasOwn(rules, name));
    return typeof unknown === "string" ? [...(faults ?? []), `: Unrecognized key: ${JSON.stringify(unknown)}`] : faults;
  };
}

/** Throws a coded error that names the path of each fault. */
export function enforce(rule: Rule, value: unknown, code: ErrorCode, subject: string): void {
  const faults = rule(value)?.slice(0, 5);
  if (!faults) return;
  throw new ThreadkeepError(code, `Invalid ${subject}. ${faults.map((fault) => fault.replace(/^: /, "")).join("; ")}`);
}
