import { isObject, type JsonObject } from "../../shared/json.js";
import type { SessionEntry } from "../../store/session-entry.js";

/** Some fields of a row, always with its `sessionId`. */
type Fields = JsonObject & { sessionId: string };

/**
 * One line of the journal: the changed fields before and after. A field that is only in `was` is removed. `null`
 * stands for no row, and the other side is then the whole row.
 */
export interface RowPatch {
  key: string;
  was: Fields | null;
  now: Fields | null;
}

export function isRow(value: unknown): value is SessionEntry {
  return isObject(value) && typeof value.sessionId === "string" && value.sessionId !== "";
}

export function isPatch(value: JsonObject): value is JsonObject & RowPatch {
  return typeof value.key === "string" && [value.was, value.now].every((side) => side === null || isRow(side));
}

const own = (fields: JsonObject, name: string): unknown => (Object.hasOwn(fields, name) ? fields[name] : undefined);

const same = (a: unknown, b: unknown): boolean =>
  a === b || (typeof a === "object" && typeof b === "object" && JSON.stringify(a) === JSON.stringify(b));

function put(fields: JsonObject, name: string, value: unknown): void {
  // Assigning `__proto__` would set the prototype.
  if (name === "__proto__") Object.defineProperty(fields, name, { value, enumerable: true });
  else fields[name] = value;
}

function pick(fields: Fields, keep: (name: string) => boolean): Fields {
  const picked: JsonObject = {};
  for (const name of Object.keys(fields)) if (name === "sessionId" || keep(name)) put(picked, name, fields[name]);
  return picked as Fields;
}

/** `undefined` if nothing changes. */
export function diffRows(key: string, before: Fields | undefined, after: Fields | undefined): RowPatch | undefined {
  if (before === after) return undefined;
  if (!before || !after) return { key, was: before ?? null, now: after ?? null };
  const was: Fields = { sessionId: before.sessionId };
  const now: Fields = { sessionId: after.sessionId };
  let isChanged = false;
  for (const name in after) {
    const old = own(before, name);
    if (old === after[name] || same(old, after[name]) || !Object.hasOwn(after, name)) continue;
    isChanged = true;
    put(now, name, after[name]);
    if (old !== undefined) put(was, name, old);
  }
  for (const name in before) {
    if (Object.hasOwn(after, name) || !Object.hasOwn(before, name)) continue;
    isChanged = true;
    put(was, name, before[name]);
  }
  return isChanged ? { key, was, now } : undefined;
}

function overlay(row: Fields, was: Fields, now: Fields): Fields {
  const removed = Object.keys(was).filter((name) => !Object.hasOwn(now, name));
  return { ...(removed.length === 0 ? row : pick(row, (name) => !removed.includes(name))), ...now };
}

/** The row after a patch, or `undefined` for none. A patch never lands on another session or on a deleted row. */
export function applyPatch(row: unknown, { was, now }: RowPatch): unknown {
  if (was === null) return row === undefined ? (now ?? undefined) : row;
  if (!isRow(row) || row.sessionId !== was.sessionId) return row;
  return now === null ? undefined : overlay(row, was, now);
}

/** The same, on a row that may have been edited since: a field that is no longer as the patch found it stays. */
export function mergePatch(row: unknown, patch: RowPatch): unknown {
  const { key, was, now } = patch;
  if (!was || !now || !isRow(row)) return applyPatch(row, patch);
  const untouched = (name: string): boolean => same(own(row, name), own(was, name));
  return applyPatch(row, { key, was: pick(was, untouched), now: pick(now, untouched) });
}

/** One patch with the effect of two. Merged one by one, an edit could be mistaken for a value in between. */
export function composePatches(first: RowPatch, second: RowPatch): RowPatch {
  const { key, was, now } = first;
  if (!now || !second.was) return { key, was, now: second.now };
  return {
    key,
    was: was && { ...pick(second.was, (name) => !Object.hasOwn(now, name)), ...was },
    now: second.now && overlay(now, second.was, second.now),
  };
}
