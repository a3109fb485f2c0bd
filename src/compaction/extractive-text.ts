import { headOf, tailOf } from "../shared/text.js";
import { redactCredentials } from "./credentials.js";
import { sizeOf } from "./extractive-fit.js";
import { findIdentifiers } from "./identifiers.js";

/** Of a longer message, this much of each end is read. */
const END_LENGTH = 8000;
const SENTENCE_END = /(?<=[.!?؟।])(?<!\b(?:\p{L}|\d\d?|e\.g|i\.e|Dr|Mrs?|Ms|St|vs|[Nn]o)\.) +|(?<=[。！？])/u;
const CODE_BLOCK = /^ {0,8}```[\s\S]*?(?:```|$(?![\s\S]))/gm;
const LINE_MARKUP = /^(?:[-*+>•] |\d{1,2}[.)] )+/;

/** One line with no control characters, so that quoted text cannot begin a section or an entry. */
export function oneLine(text: string): string {
  return text
    .replace(/\p{Cc}\[[\d;]{1,20}m/gu, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

/** The text without credentials, and without its middle if it is very long. */
export function readable(text: string): string {
  const safe = redactCredentials(text);
  return safe.length <= 2 * END_LENGTH ? safe : `${headOf(safe, END_LENGTH)}…\n…${tailOf(safe, END_LENGTH)}`;
}

/** The distinct sentences of a message, each on one line. Code and headings count only where there is no prose. */
export function sentencesOf(message: string): string[] {
  const text = readable(message);
  const prose = text.replace(CODE_BLOCK, "").replace(/^#{1,6} .*$/gm, "");
  const sentences = (/[\p{L}\p{N}]/u.test(prose) ? prose : text)
    .split("\n")
    .flatMap((line) => oneLine(line).replace(LINE_MARKUP, "").replaceAll("**", "").split(SENTENCE_END));
  return [...new Set(sentences.map((sentence) => sentence.trim()))].filter((sentence) => /[^-=|*_ ]/.test(sentence));
}

/** About `size` bytes of the text. It stops between words where it can, so as not to leave half an identifier. */
export function clip(text: string, size: number): string {
  if (sizeOf(text) <= size) return text;
  const head = headOf(text, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, Math.floor(size)))).read);
  let end = head.length;
  while (end > 0 && /[!-~]/.test(text.charAt(end)) && /[!-~]/.test(text.charAt(end - 1))) end--;
  return `${head.slice(0, end || head.length).trimEnd()}…`;
}

/** The best sentences that fit in `size` bytes, in their order. `bonus` favours those that the caller looks for. */
export function excerpt(sentences: string[], size: number, bonus: (sentence: string) => number = () => 0): string {
  const whole = sentences.join(" ");
  if (sizeOf(whole) <= size) return joined(sentences.map((text, index) => ({ text, index })));
  const ranked = sentences
    .map((text, index) => {
      const place = 1.5 / (1 + index / 2) + (index === sentences.length - 1 ? 0.5 : 0);
      const isFiller = sizeOf(text) < 20 || /[:：]$/.test(text);
      const score = place + proseShare(text) * 2 + (holdsIdentifier(text) ? 0.6 : 0) - (isFiller ? 1.2 : 0);
      return { text, index, score: score + bonus(text) };
    })
    .sort((a, b) => b.score - a.score);
  const chosen: typeof ranked = [];
  let left = size;
  for (const sentence of ranked) {
    if (chosen.length > 0 && (sizeOf(sentence.text) > left || sizeOf(sentence.text) < 12)) continue;
    chosen.push({ ...sentence, text: clip(sentence.text, size) });
    left -= sizeOf(sentence.text) + 2;
  }
  return joined(chosen.sort((a, b) => a.index - b.index));
}

function joined(sentences: { text: string; index: number }[]): string {
  return sentences
    .map(({ text, index }, place) => {
      const next = sentences[place + 1];
      if (!next) return text;
      if (next.index > index + 1) return `${text} … `;
      return /[.!?:;,…。！？：]$/.test(text) ? `${text} ` : `${text}; `;
    })
    .join("");
}

export function holdsIdentifier(text: string): boolean {
  return findIdentifiers(text).length > 0;
}

/** From 0 to 1: how much of the text is plain words, as opposed to code, paths and pasted output. */
export function proseShare(text: string): number {
  const technical = text.split(" ").filter((word) => /[/\\=_{}[\]<>|$]|\w[(.:]\w/.test(word));
  return 1 - technical.join("").replace(/[^ -~]/g, "").length / (text.length || 1);
}

/** For each text, from 0 to 1, how much it says that the others do not. It needs no knowledge of the language. */
export function novelty(texts: string[]): number[] {
  // Four letters stand for a word's stem, and for a word or two where the script has no spaces.
  const terms = texts.map((text) => new Set(text.toLowerCase().match(/[\u3041-\u9fff]{2}|[\p{L}\p{M}]{4}/gu)));
  const frequency = new Map<string, number>();
  for (const set of terms) for (const term of set) frequency.set(term, (frequency.get(term) ?? 0) + 1);
  return terms.map((set) => [...set].reduce((sum, term) => sum + 1 / (frequency.get(term) ?? 1), 0) / (set.size + 4));
}
