import { isObject, type JsonObject, parseJson } from "../../shared/json.js";

/** `undefined` for anything but a JSON object, such as what a torn write leaves. */
export function parseObject(text: string): JsonObject | undefined {
  const value = parseJson(text.replace(/^\uFEFF/, ""));
  return isObject(value) ? value : undefined;
}
