import { isObject, type JsonObject } from "../../shared/json.js";

/** `undefined` for anything but a JSON object, such as what a torn write leaves. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text.replace(/^\uFEFF/, ""));
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
