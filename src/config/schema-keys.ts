import { isObject } from "../shared/json.js";
import * as z from "../shared/schema.js";
import { isComment, recordOf } from "./values.js";

type Schema = z.ZodTypeAny;

/** A key that the schema does not have, with the known key that it nearly is. */
export interface UnknownKey {
  path: string[];
  meant: string | undefined;
}

/** The object, record or array under a schema's defaults and transforms. */
function containerOf(
  schema: Schema,
): z.ZodObject<Record<string, Schema>> | z.ZodRecord | z.ZodArray<Schema> | undefined {
  if (schema instanceof z.ZodObject || schema instanceof z.ZodRecord || schema instanceof z.ZodArray) return schema;
  if (recordOf.has(schema)) return recordOf.get(schema);
  if (schema instanceof z.ZodLazy) return containerOf(schema.schema);
  if (schema instanceof z.ZodEffects) return containerOf(schema.innerType());
  if (schema instanceof z.ZodDefault) return containerOf(schema.removeDefault());
  if (schema instanceof z.ZodOptional) return containerOf(schema.unwrap());
  return undefined;
}

/** The dotted path of every setting. `*` stands for a name that the user chooses, or a place in a list. */
export function settingPaths(schema: Schema, path: string[] = []): string[] {
  const container = containerOf(schema);
  if (container instanceof z.ZodObject) {
    return Object.entries(container.shape).flatMap(([key, child]) => settingPaths(child, [...path, key]));
  }
  const item = container instanceof z.ZodRecord ? container.valueSchema : container?.element;
  return item && containerOf(item) instanceof z.ZodObject ? settingPaths(item, [...path, "*"]) : [path.join(".")];
}

export function unknownKeys(schema: Schema, value: unknown, path: string[] = []): UnknownKey[] {
  const container = containerOf(schema);
  if (!container || !(container instanceof z.ZodArray ? Array.isArray(value) : isObject(value))) return [];
  return Object.entries(value as object).flatMap(([key, child]) => {
    if (isComment(key) || child === undefined) return [];
    const here = [...path, key];
    if (container instanceof z.ZodArray) return unknownKeys(container.element, child, here);
    if (container instanceof z.ZodRecord) return unknownKeys(container.valueSchema, child, here);
    const known = Object.hasOwn(container.shape, key) && container.shape[key];
    if (known) return unknownKeys(known, child, here);
    return [{ path: here, meant: nearestKey(key, Object.keys(container.shape)) }];
  });
}

/** The known key that `key` is a slip for: another case or separator, one typo, or two in a long name. */
export function nearestKey(key: string, known: readonly string[]): string | undefined {
  const fold = (text: string): string => text.toLowerCase().replace(/[-_\s]/g, "");
  const folded = fold(key);
  for (const typos of [0, 1, 2]) {
    const match = known.find(
      (name) => (typos < 2 || Math.min(name.length, folded.length) > 6) && withinEdits(folded, fold(name), typos),
    );
    if (match) return match;
  }
  return undefined;
}

/** An edit adds, drops or changes a letter, or swaps two neighbours. */
function withinEdits(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const rest = (skipA: number, skipB: number): boolean =>
    withinEdits(a.slice(at + skipA), b.slice(at + skipB), edits - 1);
  return rest(1, 1) || rest(1, 0) || rest(0, 1) || (a[at] === b[at + 1] && a[at + 1] === b[at] && rest(2, 2));
}
