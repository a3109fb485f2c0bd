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
