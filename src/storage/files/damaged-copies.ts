import { parseJson } from "../../shared/json.js";
import type { Folder } from "./folder.js";
import { JOURNAL, STORE } from "./names.js";

/** Tells whether anything is left of the conversation with this key or one of these sessions. */
type IsKnown = (key: string | undefined, sessionIds: string[]) => Promise<boolean>;

const STRING = String.raw`"(?:[^"\\\n\0]|\\.){0,4000}"`;
/** A copy cannot be parsed, so it is cut where a row seems to begin and where the disk lost a stretch. */
const ROW_EDGE = /(?=^(?: {2}|\t)")|(?<!^(?: {2}|\t)|\\)(?="agent:[^"\n]{1,4000}"\s{0,9}:)|(?<!\0)(?=\0)/m;
const LINE_EDGE = /(?<=\n)|(?<!\0)(?=\0)/;
const KEY = new RegExp(String.raw`^(?:\{"key":|\s*)(${STRING})`);
const SESSION_ID = /"sessionId"\s{0,9}:\s{0,9}"([\w.-]{1,128})"/g;
const NO_TEXT = /^[\s\0{},\uFEFF]*$|^\{"(base|replaced)":[^\n]{0,200}\n$/;

export const damagedName = (name: string, time: string): string => `${name}.damaged.${time}`;

/** What `doctor` set aside when it rebuilt the store. */
export async function damagedCopies(folder: Folder): Promise<string[]> {
  if (!folder.fs.stat(folder.dir)) return [];
  const prefixes = [STORE, JOURNAL].map((name) => damagedName(name, ""));
  return (await folder.fs.list(folder.dir)).filter((name) => prefixes.some((prefix) => name.startsWith(prefix)));
}

/** Leaves in a copy only what can be traced to a conversation that is still there. */
export async function clearCopy(folder: Folder, name: string, isKnown: IsKnown, check: () => void): Promise<void> {
  const pieces = (folder.readText(name) ?? "").split(name.startsWith(JOURNAL) ? LINE_EDGE : ROW_EDGE);
  const kept: string[] = [];
  for (const piece of pieces) {
    const key = parseJson(KEY.exec(piece)?.[1] ?? "");
    const sessionIds = Array.from(piece.matchAll(SESSION_ID), ([, id]) => id as string);
    if (NO_TEXT.test(piece) || (await isKnown(typeof key === "string" ? key : undefined, sessionIds))) kept.push(piece);
  }
  if (kept.length < pieces.length) await folder.replace(name, kept, check);
}
