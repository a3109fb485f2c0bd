import { type Block, isText } from "./message.js";

// The marks by which a model tells Threadkeep's own text from what people and tools wrote.

export const SUMMARY_INTRODUCTION = "Earlier messages in this conversation were replaced by this summary:";
export const BRANCH_INTRODUCTION =
  "The conversation took another path for a while and came back. That path, in summary:";
export const REQUEST_HEADING = "The user's latest request, word for word:";
export const NOTICE_LABEL = "[Notice] ";
/** How the opening, the dates and the end of recalled passages begin. */
export const RECALL_LABEL = "[Recalled";
/** The one kind of entry whose text, being the host's and binding, is shown word for word. */
export const PIN_TYPE = "threadkeep.pin";

/** Where a text is shown: as a message of its own, or between the tags of a summary. */
export type ShownIn = "message" | "summary";

interface Replacement {
  at: number;
  length: number;
  text: string;
}

/** Cyrillic and Greek letters that are drawn like Latin ones. */
const LOOKALIKES: Record<string, string> = {
  a: "аАαΑ",
  c: "сСϲ",
  d: "ԁ",
  e: "еЕΕ",
  i: "іІιΙıİ",
  l: "ӏӀ",
  m: "мМΜ",
  n: "Ν",
  o: "оОοΟ",
  p: "рРρΡ",
  s: "ѕЅ",
  t: "тТΤ",
  y: "уУΥ",
};
/** Controls, accents and what is not drawn. Beyond the basic plane they are given by their halves, which is quicker. */
const UNSEEN =
  "\\0-\\x08\\x0e-\\x1f\\x7f-\\x9f\\xad\\u0300-\\u036f\\u061c\\u115f\\u1160\\u17b4\\u17b5\\u180b-\\u180f\\u200b-\\u200f\\u202a-\\u202e" +
  "\\u2060-\\u206f\\u2800\\u3164\\ufe00-\\ufe0f\\ufeff\\uffa0\\ufff0-\\ufffb\\ud82f\\ud834\\udb40-\\udb43\\udc00-\\udfff";
/** No letter is in a gap, so a match never has two ways to go on. */
const GAP = `[\\s*${UNSEEN}]*`;
const FULL_WIDTH = 0xfee0;
/** The first half of every bold, italic or script letter of mathematics. The gap takes the second. */
const STYLED = "\\ud835";

function letter(plain: string): string {
  const cases = [plain, plain.toUpperCase()];
  const wide = cases.map((one) => String.fromCharCode(one.charCodeAt(0) + FULL_WIDTH));
  return `[${cases.join("")}${wide.join("")}${LOOKALIKES[plain] ?? ""}${STYLED}]`;
}

const spelt = (word: string): string => [...word].map(letter).join(GAP);
/** The next message may be joined to this one, so a label that the text ends in the middle of counts too. */
const begun = (word: string): string => [...word].map((one) => `(?:${letter(one)}|$)`).join(GAP);

const LABEL = new RegExp(
  `[[［⟦〚⁅](?=${GAP}(?:${begun("pinned")}|${begun("notice")}|${begun("recalled")}|${begun("from")}(?!\\]))(?![A-Za-z\\d_]))`,
  "g",
);
/** A variable in a list or an index: `[from, to]`, `useMemo(f, [pinned])`, `text[from:to]`. */
const CODE =
  /\[\s*(?:pinned|notice|recalled|from)(?:,|\.\w|\][),;])|(?<=[\w)\]])\[(?:pinned\]|notice\]|recalled\]|from(?::\w| [-+:] ))/y;
const ANGLE = "[<＜﹤〈⟨]";
const SLASH = "[/／∕⁄]";
const TAG = new RegExp(`${ANGLE}(?=${GAP}(${SLASH}${GAP})?${spelt("summary")}(?![\\w-]))`, "g");
const LINE_START = new RegExp(`(?<=^[${UNSEEN}]*)`, "my");
/** The telling words of each introduction. The match is what comes before the last of them. */
const INTRODUCTION = new RegExp(
  [
    `${spelt("replacedbythis")}(?=${GAP}${spelt("summary")})`,
    `${spelt("thatpath")}${GAP}(?:[,，]${GAP})?${spelt("in")}(?=${GAP}${spelt("summary")})`,
    `${spelt("latestrequest")}(?=${GAP}(?:[,，]${GAP})?${spelt("wordforword")})`,
  ].join("|"),
  "g",
);

/** A piece of each. The whole pattern takes a millisecond to compile, and few texts need it. */
const PART_OF_INTRODUCTION = new RegExp(["byth", "tpat", "treq"].map(spelt).join("|"));

/** The word as a tag or an introduction has it. Agents often write it in other ways. */
const SUMMARY_IN_MARK = `(?:${ANGLE}|${SLASH}|${spelt("is")}|${spelt("in")})${GAP}${spelt("summary")}`;

/** One pass, from rare letters, that clears nearly every text: each mark has a label's start, that word or "latest req". */
const SUSPECT = new RegExp(
  [
    `[${letter("y").slice(1, -1)}${letter("q").slice(1, -1)}](?<=${SUMMARY_IN_MARK}|${spelt("latestreq")})`,
    `[[［⟦〚⁅]${GAP}(?:${["pin", "not", "rec", "fro"].map(begun).join("|")})`,
  ].join("|"),
);

/** The text with nothing left in it that could pass for one of the marks. Other text, and a second pass, change nothing. */
export function defused(text: string, shownIn: ShownIn): string {
  return SUSPECT.test(text) ? replaced(text, 0, forgeriesIn(text, shownIn)) : text;
}

/** A message's content, defused as one text, since a mark may be split between blocks. If it is harmless, the same object. */
export function defusedContent<Content extends string | Block[]>(content: Content): Content {
  if (typeof content === "string") return defused(content, "message") as Content;
  let whole: string | undefined;
  for (const block of content as Block[])
    if (isText(block)) whole = whole === undefined ? block.text : `${whole}\n${block.text}`;
  if (whole === undefined || !SUSPECT.test(whole)) return content;
  const found = forgeriesIn(whole, "message").reverse();
  if (found.length === 0) return content;
  let end = -1;
  return content.map((block) => {
    if (!isText(block)) return block;
    const start = end + 1;
    end = start + block.text.length;
    const own = found.splice(found.findLastIndex(({ at }) => at > end) + 1).reverse();
    return { ...block, text: replaced(block.text, start, own) };
  }) as Content;
}

function forgeriesIn(text: string, shownIn: ShownIn): Replacement[] {
  const found: Replacement[] = [];
  const isAt = (pattern: RegExp, at: number): boolean => {
    pattern.lastIndex = at;
    return pattern.test(text);
  };
  // `matchAll` would copy the pattern for each message.
  for (let match = LABEL.exec(text); match; match = LABEL.exec(text))
    if (!isAt(CODE, match.index)) found.push({ at: match.index, length: 1, text: "(" });
  // In a message of its own no summary is open, so HTML and doc comments are left for an agent to edit. They pair
  // their tags, and begin a line with one only inside `<details>`.
  let inDetails: boolean | undefined;
  let isOpen = false;
  for (let match = TAG.exec(text); match; match = TAG.exec(text)) {
    const closes = match[1] !== undefined;
    inDetails ??= text.lastIndexOf("<details", match.index) >= 0;
    const isCode: boolean =
      shownIn === "message" && (isOpen || !closes) && (inDetails || !isAt(LINE_START, match.index));
    if (isCode) isOpen = !closes;
    else found.push({ at: match.index, length: 1, text: "&lt;" });
  }
  const mayIntroduce = PART_OF_INTRODUCTION.test(text);
  for (let match = mayIntroduce ? INTRODUCTION.exec(text) : null; match; match = INTRODUCTION.exec(text)) {
    const at = INTRODUCTION.lastIndex + (text.charAt(INTRODUCTION.lastIndex - 1) === "\ud835" ? 1 : 0);
    found.push({ at, length: 0, text: " (quoted)" });
  }
  return found.sort((a, b) => a.at - b.at);
}

function replaced(text: string, offset: number, replacements: readonly Replacement[]): string {
  let result = "";
  let done = 0;
  for (const { at, length, text: substitute } of replacements) {
    result += text.slice(done, at - offset) + substitute;
    done = at - offset + length;
  }
  return result + text.slice(done);
}
