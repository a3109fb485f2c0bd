export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A deep copy of JSON data. Unlike `structuredClone`, it shares the strings, which are most of a conversation. */
export function copyJson<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  const copy: JsonObject = { ...(value as JsonObject) };
  for (const name in copy) {
    if (typeof copy[name] === "object") copy[name] = copyJson(copy[name]);
  }
  return copy as T;
}

/** Whether `value` holds containers more than `levels` deep. A cycle always does. */
export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeper(inner, levels - 1));
}
