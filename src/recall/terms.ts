import { stem } from "porter2";
import { detached } from "../shared/bytes.js";
import { byteLength } from "../shared/platform/bytes.js";
import { BASE_FORMS } from "./irregular-words.js";

/** `share` is how much of a word the term stands for: 1 for a whole one, less for a part or a few characters. */
export type Visit = (term: string, at: number, share: number) => void;

const OTHER = 1;
const LETTER = 2;
/** Punctuation that holds an identifier together. */
const JOINER = 3;
/** A script in which one character means something, and words are not set apart from each other or their particles. */
const SYLLABLE = 4;
/** An alphabet without spaces. */
const UNSPACED = 5;
const PICTURE = 6;
const KINDS: ReadonlyArray<[RegExp, number]> = [
  [/[-_./\\:@+]/, JOINER],
  [/[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}ー]/u, SYLLABLE],
  [/[\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Mymr}]/u, UNSPACED],
  [/\p{Variation_Selector}/u, OTHER],
  [/[\p{L}\p{M}\p{N}]/u, LETTER],
  [/[\p{Extended_Pictographic}\p{Cs}]/u, PICTURE],
];

/** Longer than any name or path: encoded data, of which only the start is worth finding. */
const LONGEST_RUN = 256;
const LONGEST_TERM = 48;
const MOST_PARTS = 24;
const MOST_CACHED = 50_000;
const PART_SHARE = 0.6;
const PUNCTUATION = /[-_./\\:@+]+/;
/** The humps of camelCase, and the edges of numbers. */
const HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})/u;
const PLAIN = /^(?:[A-Za-z][a-z]*|\d+)$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** A line of base64, unless its parts prove it a path. */
const ENCODED = /^(?=.*[A-Z])[A-Za-z\d+/]{40,}$/;
const HASH = /^(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,}$/i;

/** The kind of each UTF-16 unit, or 0 until it is first met. */
const kinds = new Uint8Array(0x10000);
const analysed = new Map<string, readonly string[]>();

function kindAt(text: string, at: number): number {
  const unit = text.charCodeAt(at);
  return kinds[unit] || learnKind(unit);
}

function learnKind(unit: number): number {
  const kind = KINDS.find(([pattern]) => pattern.test(String.fromCharCode(unit)))?.[1] ?? OTHER;
  kinds[unit] = kind;
  return kind;
}

const isAscii = (text: string): boolean => byteLength(text) === text.length;

/** Text without the differences of case, width and accent. */
function fold(text: string): string {
  if (isAscii(text)) return text.toLowerCase();
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replaceAll("ς", "σ");
}

/** Visits the terms between two places, and gives their length in words. Messages and queries are divided alike. */
export function eachTerm(text: string, start: number, end: number, visit: Visit): number {
  let words = 0;
  for (let at = start; at < end; ) {
    const kind = kindAt(text, at);
    const from = at++;
    if (kind === LETTER) {
      at = endOfRun(text, at, end);
      const terms = termsOfRun(text.slice(from, Math.min(at, from + LONGEST_RUN)));
      for (let index = 0; index < terms.length; index++) visit(terms[index] as string, from, index ? PART_SHARE : 1);
      words += (terms.length + 1) >> 1;
    } else if (kind === SYLLABLE || kind === UNSPACED) {
      while (at < end && kindAt(text, at) === kind) at++;
      words += eachGram(text.slice(from, at).normalize("NFKC"), from, kind === SYLLABLE ? 1 : 2, visit);
    } else if (kind === PICTURE) {
      if ((text.codePointAt(from) ?? 0) > 0xffff) at++;
      visit(fold(text.slice(from, at)), from, PART_SHARE);
    }
  }
  return words;
}

function endOfRun(text: string, from: number, end: number): number {
  let last = from;
  for (let at = from; at < end && at - last < 4; at++) {
    const kind = kindAt(text, at);
    if (kind === LETTER) last = at + 1;
    else if (kind !== JOINER) break;
  }
  return last;
}

/** Overlapping groups of characters need no dictionary, so a name is divided the same way in every sentence. */
function eachGram(run: string, from: number, size: number, visit: Visit): number {
  if (run.length < size) visit(run, from, PART_SHARE);
  for (let at = 0; at + size <= run.length; at++) {
    visit(run.slice(at, at + size), from + at, size === 1 ? 0.4 : 0.1);
    if (at + size < run.length) visit(run.slice(at, at + size + 1), from + at, size === 1 ? 0.5 : 0.25);
  }
  return Math.ceil(run.length / (size * 2));
}

function termsOfRun(run: string): readonly string[] {
  const known = analysed.get(run);
  if (known) return known;
  // A long slice would keep its whole message in memory, so it is copied.
  const own = detached(run);
  const terms = PLAIN.test(own) ? [termOf(own)] : termsOfName(own);
  if (analysed.size >= MOST_CACHED) analysed.clear();
  analysed.set(own, terms);
  return terms;
}

/** The whole without its punctuation, so that `user_id` is `userId`. Then its parts, and each two that are neighbours. */
function termsOfName(name: string): string[] {
  const pieces = name.split(PUNCTUATION, MOST_PARTS);
  if (UUID.test(name)) return [pieces.join(""), name.slice(0, 7), ...pieces].map(fold);
  if (ENCODED.test(name) && isRandom(name, name.split(HUMP))) return [termOf(pieces.join(""))];
  const terms = new Set([termOf(pieces.join(""))]);
  let previous = "";
  for (const piece of pieces) {
    const parts = partsOf(piece);
    if (parts.length > 1) terms.add(termOf(piece));
    for (const part of parts) {
      const term = termOf(part);
      terms.add(term);
      if (previous && previous.length + part.length < 24) terms.add(termOf(previous + part));
      // A hash is cited by its start. In other alphabets, a word's start stands in for a stemmer.
      if (HASH.test(part)) terms.add(part.slice(0, 7).toLowerCase());
      else if (!isAscii(term)) terms.add(term.slice(0, 5));
      previous = part;
    }
  }
  terms.delete("");
  return [...terms];
}

/** Random characters change case so often that their parts mean nothing. */
const isRandom = (text: string, parts: string[]): boolean => parts.length > 4 && text.length < parts.length * 3;

function partsOf(piece: string): string[] {
  if (PLAIN.test(piece) || HASH.test(piece)) return [piece];
  const parts = piece.split(HUMP);
  return isRandom(piece, parts) ? [piece] : parts;
}

/** The term of one word. */
export function termOf(word: string): string {
  const folded = fold(word).slice(0, LONGEST_TERM);
  return /^[a-z]+$/.test(folded) ? stem(BASE_FORMS.get(folded) ?? folded) : folded;
}

export function termsOf(text: string): string[] {
  const terms: string[] = [];
  eachTerm(text, 0, text.length, (term) => terms.push(term));
  return terms;
}
