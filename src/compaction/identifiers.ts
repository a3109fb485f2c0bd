/** Anything longer is data, such as base64, and is left out whole: a shortened identifier would be a wrong one. */
export const MAX_IDENTIFIER_LENGTH = 400;

const LETTER = "A-Za-zÀ-ÖØ-öø-ɏ\\u0300-\\u036fΆ-ώЀ-ӿ";
const WORD_PART = `[${LETTER}\\d_./\\\\:@#~+%-]`;
/** Thai, Chinese, Japanese and Korean touch an identifier with no space, so they count only inside a path. */
const UNSPACED_NAME =
  /(?<=(?:[\w~.:]|[/\\][^\s/\\]{1,40})[/\\])[\u0e01-\u0e5b\u3041-\u9fff\uac00-\ud7a3]{1,40}(?=[\w-]{0,40}(?:[/\\]|\.[a-z]))/;
const REPEAT = `{1,${MAX_IDENTIFIER_LENGTH + 8}}`;
const URL_SHAPE = `(?<![A-Za-z])(?:[A-Za-z][A-Za-z\\d+]{1,15}://|www\\.)(?:[${LETTER}!#-;=?@[\\]_~]|${UNSPACED_NAME.source})${REPEAT}`;
const WITH_SPACES = [
  /(?<=["'`])(?:~?\/|[A-Z]:\\)[\w.][^"'`\n:]{1,300}\.\w{1,5}(?=["'`])/, // a quoted path
  /\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?\b/, // an IBAN
  /(?<![\w+.:/-])(?:\+\d{1,3} ?(?:\(\d{1,4}\) ?)?\d{1,5}|\(\d{2,4}\) ?\d{3,4}|0\d{1,4}|\d{3,4}(?= \d{3,4}[ -]\d{3}))(?:[ -]\d{2,8}){1,5}(?![\w:/-]|\.\d)/, // a phone number
  /\b(?:[A-Z]{2} \d{3,4}|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})(?![\w-]|[.:/]\w)/, // a flight or a postcode
].map((shape) => shape.source);
const CANDIDATE = new RegExp(
  `(?<url>${URL_SHAPE})|(?<spaced>${WITH_SPACES.join("|")})|(?<!${WORD_PART})(?:(?![A-Za-z]{2,15}://)${WORD_PART}|${UNSPACED_NAME.source})${REPEAT}`,
  "g",
);

const ORDINARY =
  /^(?:\d{1,4}(?:\.\d{1,2})?(?:st|nd|rd|th|[ap]m|px|em|[kmgt]b|[kcm]?m|[km]?g|ml|m?s|min|hr?s?|[dkx%]|-[a-z-]{3,})|(?:19\d|20[0-3])\d|\d{1,3}(?:[.:/-]\d{1,2})?(?:[ap]m)?|\d{1,2}0{3}|utf-?\d+|base64|sha-?\d+|(?:node|next|vue)\.js)$/i;
const SHAPES = [
  /^[^@]+@[^@]+\.[^@]{2,}$/, // an e-mail address
  /^[@#][\w][\w./-]+$|^#\d$/, // a handle, a channel or a ticket
  /^(?:~|\.\.?|[A-Z]:|\\)[/\\][^/\\]|^\/[^/]+\/[^/]/, // a path with a root
  /^(?:src|lib|tests?|docs|packages|apps|feature|fix|origin)\/.|^[\w.]+[-_][\w.-]+\/\w|\/\w+[-_]\w/, // a folder or a branch
  /[/\\][^/\\]*\.[A-Za-z]\w{0,9}$|^\.[a-z]{3,}(?:\.\w+)?$/, // a file
  /[^.]\.(?:[cm]?[jt]sx?|jsonl?|md|txt|py|rs|go|rb|java|kt|swift|c|cpp|h|cs|php|sh|sql|ya?ml|toml|ini|conf|lock|xml|html|s?css|[ct]sv|pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|svg|zip|gz|com|org|net|io|dev|app|ai|edu|gov|internal|local|example|co|uk|de|fr|jp|cn|th)(?:\/|$)/i, // a file name or a host
  /^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$|^[A-Z]{2,}(?:-[A-Z]{2,})+$|^[a-z]{2,8}_\w*[A-Z]\w{5,}$/, // a constant or a prefixed id
  /^(?=.*[B-DF-HJ-NP-TV-XZ]{4})(?!HTTPS)[A-Z]{5,8}$|^[a-f]{7,}$|^[a-f]{8}(?:-[a-f]{4,12}){4}$/, // a code with no digit
];
const CODE_LABEL = /(?:code|ref|reference|booking|order|ticket|invoice|id|pnr|number|no\.|room)(?: is|:)? $/i;

/** What must survive a summary to the letter: ids, codes, URLs, paths, addresses and numbers. In order, each once. */
export function findIdentifiers(text: string): string[] {
  const found = new Set<string>();
  for (const { 0: candidate, groups, index } of text.matchAll(CANDIDATE)) {
    if (candidate.length < 2 || candidate.length > MAX_IDENTIFIER_LENGTH) continue;
    if (groups?.spaced) found.add(candidate);
    else if (groups?.url) for (const url of candidate.split(/[,;]\(?(?=https?:)|\]\(/)) found.add(trimUrl(url));
    else {
      const word = trimWord(candidate);
      if (isIdentifier(word, text.slice(Math.max(0, index - 16), index))) found.add(word);
    }
  }
  found.delete("");
  return [...found];
}

function isIdentifier(word: string, before: string): boolean {
  if (word.length < 2 || /^[A-Z]?[a-z]{1,6}$/.test(word)) return false;
  if (/^(?:[A-Z]{5,12}|\d{3,5})$/.test(word) && CODE_LABEL.test(before)) return true;
  const isBase64 = word.length >= 60 && /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[^/]{24})[A-Za-z\d+/]+$/.test(word);
  if (isBase64 || ORDINARY.test(word)) return false;
  return (word.length >= 3 && /\d/.test(word)) || SHAPES.some((shape) => shape.test(word));
}

/** Drops the punctuation around a word, and a label that touches it, as in `ref:INV-7`. */
function trimWord(word: string): string {
  let end = word.length;
  while (end > 0 && ".:@#~+-\\".includes(word.charAt(end - 1))) end--;
  return word
    .slice(0, end)
    .replace(/^(?:-+|:(?!:)|\.{2,}(?![./\\])|(?:id|ref|order|ticket|file|path|tel|mailto):)/i, "");
}

/** Drops the punctuation after a URL. A closing bracket stays if the URL opened it. */
function trimUrl(url: string): string {
  let depth = 0;
  let end = 0;
  for (let index = 0; index < url.length; index++) {
    const character = url.charAt(index);
    if ("([".includes(character)) depth++;
    else if (")]".includes(character) && --depth < 0) break;
    if (depth === 0 && !".,;:!?'*".includes(character)) end = index + 1;
  }
  return url.slice(0, end);
}
