export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A deep copy of JSON data. Unlike `structuredClone`, it shares the strings, which are most of a conversation. */
export function copyJson<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  const copy: JsonObject = { ...(value as JsonObject) };
  for (const name in value) {
    const inner = value[name];
    if (typeof inner === "object") copy[name] = copyJson(inner);
  }
  return copy as T;
}

/** Whether two pieces of JSON data are equal, whatever the order of their keys. */
export function isSameJson(one: unknown, other: unknown): boolean {
  if (Object.is(one, other)) return true;
  if (Array.isArray(one))
    return Array.isArray(other) && one.length === other.length && one.every((item, at) => isSameJson(item, other[at]));
  if (!isObject(one) || !isObject(other)) return false;
  const names = Object.keys(one);
  return (
    names.length === Object.keys(other).length &&
    names.every((name) => Object.hasOwn(other, name) && isSameJson(one[name], other[name]))
  );
}

/** Whether `value` holds containers more than `levels` deep. A cycle always does. */
export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) {
    for (const inner of value) if (nestsDeeper(inner, levels - 1)) return true;
    return false;
  }
  for (const name in value) {
    const inner = (value as JsonObject)[name];
    if (typeof inner === "object" && nestsDeeper(inner, levels - 1)) return true;
  }
  return false;
}

/** `undefined` if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
