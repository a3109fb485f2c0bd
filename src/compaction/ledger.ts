import type { TokenCounter } from "../budget/counter.js";
import type { Ledger } from "../context/carried.js";
import { fileNameOf } from "../shared/text.js";
import { defused } from "../transcript/marks.js";
import { type ModelMessage, type ToolCallBlock, textOf, toolCallsOf } from "../transcript/message.js";
import { redactCredentials } from "./credentials.js";
import { renderBest } from "./extractive-fit.js";
import { findIdentifiers, MAX_IDENTIFIER_LENGTH } from "./identifiers.js";
import { withoutReasoning } from "./reasoning.js";

/** Past this bound, the first half and the most recently mentioned half stay. */
const MAX_USER_IDENTIFIERS = 500;
/** Past this bound, the first quarter and the most recently mentioned stay. */
const MAX_OTHER_IDENTIFIERS = 80;
/** For each of the two lists of files. The most recently touched stay. */
const MAX_FILES = 60;
/** Once the ledger is full, one pasted log may push out no more than this many of the users' identifiers. */
const MAX_PER_PASTE = 50;
/** A short result, such as a confirmation, names what matters. A listing names too much to tell. */
const MAX_PER_RESULT = 8;
const RESULT_LENGTH = 2000;

/** How each line of a rendered ledger begins, in order of priority. */
export const LEDGER_LABELS = {
  fromUser: "Identifiers from the user: ",
  modifiedFiles: "Files modified: ",
  other: "Other identifiers: ",
  readFiles: "Files read: ",
} as const;
const LISTS = Object.keys(LEDGER_LABELS) as (keyof Ledger)[];

const PATH_ARGUMENT = /^(?:(?:target|absolute|relative|notebook)_?)?(?:file_?(?:path|name)?|path)s?$/i;
const MODIFYING = /write|edit|patch|replace|create|insert|append|save|delete|remove|update/i;
const READING = /read|view|open|(?:^|_)cat$|get_?file/i;
const PATCHED_FILE = /^\*\*\* (?:Add|Update|Delete) File: (.+)$/gm;

/** The ledger after `messages`. It stays within its bounds and takes in no credential. */
export function updateLedger(previous: Ledger, messages: readonly ModelMessage[]): Ledger {
  const typed: string[][] = [];
  const seen: string[] = [];
  const touched = { readFiles: [...previous.readFiles], modifiedFiles: [...previous.modifiedFiles] };
  const failed = new Set(messages.flatMap((m) => (m.role === "toolResult" && m.isError ? [m.toolCallId] : [])));
  const fileCalls = new Set<string>();
  for (const message of messages) {
    for (const call of toolCallsOf(message)) {
      const files = filesOf(call);
      if (!files) continue;
      fileCalls.add(call.id);
      if (!failed.has(call.id)) for (const path of files.paths) touched[files.list].push(path);
    }
    const text = textOf(withoutReasoning(message));
    if (message.role === "toolResult") {
      if (message.isError || fileCalls.has(message.toolCallId)) continue;
      const found = identifiersOf(text.length > RESULT_LENGTH ? wholeWordsOf(text) : text);
      if (text.length <= RESULT_LENGTH || found.length <= MAX_PER_RESULT) seen.push(...found.slice(0, MAX_PER_RESULT));
    } else if (message.role === "user" && message.provenance?.kind !== "internal_system") {
      typed.push(identifiersOf(text));
    } else seen.push(...identifiersOf(text).slice(0, MAX_OTHER_IDENTIFIERS));
  }

  const fromUser = userIdentifiers(previous.fromUser.filter(isNoCredential), typed);
  const modifiedFiles = bounded(touched.modifiedFiles, MAX_FILES, 0);
  const readFiles = bounded(without(touched.readFiles, modifiedFiles), MAX_FILES, 0);
  const files = [...modifiedFiles, ...readFiles].flatMap((path) => [path, fileNameOf(path)]);
  const other = without([...previous.other.filter(isNoCredential), ...seen], [...fromUser, ...files]);
  return {
    fromUser,
    other: bounded(other, MAX_OTHER_IDENTIFIERS, MAX_OTHER_IDENTIFIERS / 4),
    readFiles,
    modifiedFiles,
  };
}

/**
 * The ledger as text of at most `maxTokens`, or "". Users' identifiers come before all else; when they do not all
 * fit, the earliest and the latest stay. The other lists share what is left, newest first.
 */
export function renderLedger(ledger: Ledger, maxTokens: number, count: TokenCounter): string {
  const entries = LISTS.flatMap((list) =>
    ledger[list].map((text, index, { length }) => {
      const age = length - 1 - index;
      const rank = list === "fromUser" ? Math.min(index, age) - length : age * (list === "modifiedFiles" ? 1 : 3);
      return { list, text, rank };
    }),
  );
  const render = (chosen: typeof entries): string => {
    const kept = new Set(chosen);
    return LISTS.flatMap((list) => {
      const texts = entries.filter((entry) => entry.list === list && kept.has(entry)).map(({ text }) => text);
      return texts.length > 0 ? [LEDGER_LABELS[list] + defused(texts.join(", "), "summary")] : [];
    }).join("\n");
  };
  const ranked = entries.toSorted((a, b) => a.rank - b.rank);
  return renderBest(ranked, render, maxTokens, count);
}

/** Which files a call reads or changes, judged by the usual names of tools and their arguments. */
export function filesOf(call: ToolCallBlock): { list: "readFiles" | "modifiedFiles"; paths: string[] } | undefined {
  const modifies = MODIFYING.test(call.name) && call.arguments?.command !== "view";
  if (!modifies && !READING.test(call.name) && call.arguments?.command !== "view") return undefined;
  const paths = Object.entries(call.arguments ?? {})
    .flatMap(([name, value]): unknown[] => {
      if (PATH_ARGUMENT.test(name)) return [value].flat();
      if (!/patch/i.test(call.name) || typeof value !== "string") return [];
      return Array.from(value.matchAll(PATCHED_FILE), (match) => match[1]);
    })
    .filter((path) => typeof path === "string")
    .filter((path) => path !== "" && path.length <= MAX_IDENTIFIER_LENGTH && !/[\p{Cc}\u2028\u2029]/u.test(path))
    .map(redactCredentials);
  return paths.length > 0 ? { list: modifies ? "modifiedFiles" : "readFiles", paths } : undefined;
}

/** A stored ledger may hold a key of a shape that was not known when it was written. */
function isNoCredential(identifier: string): boolean {
  return redactCredentials(identifier) === identifier;
}

function identifiersOf(text: string): string[] {
  return findIdentifiers(redactCredentials(text));
}

/** The start of a long result, up to a space, so that no identifier is cut. */
function wholeWordsOf(text: string): string {
  return text.slice(0, text.lastIndexOf(" ", RESULT_LENGTH) + 1);
}

function userIdentifiers(previous: string[], typed: string[][]): string[] {
  const all = [...previous, ...typed.flat()];
  const keepFirst = MAX_USER_IDENTIFIERS / 2;
  const distinct = new Set(all);
  if (distinct.size <= MAX_USER_IDENTIFIERS) return bounded(all, MAX_USER_IDENTIFIERS, keepFirst);
  // Pastes give way first: each keeps its two ends, and as much more as there is room for.
  const ends = typed.flatMap((found) => bounded(found, MAX_PER_PASTE, MAX_PER_PASTE / 2));
  const kept = new Set(bounded([...previous, ...ends], MAX_USER_IDENTIFIERS, keepFirst));
  for (const identifier of distinct) if (kept.size < MAX_USER_IDENTIFIERS) kept.add(identifier);
  const survivors = all.filter((identifier) => kept.has(identifier));
  return bounded(survivors, MAX_USER_IDENTIFIERS, keepFirst);
}

/** At most `limit` distinct items: the first `keepFirst`, then the rest by their latest mention. */
function bounded(mentions: string[], limit: number, keepFirst: number): string[] {
  const first = [...new Set(mentions)].slice(0, keepFirst);
  const latest = [...new Set(without(mentions, first).reverse())].slice(0, limit - first.length);
  return [...first, ...latest.reverse()];
}

function without(items: string[], unwanted: string[]): string[] {
  const set = new Set(unwanted);
  return items.filter((item) => !set.has(item));
}
