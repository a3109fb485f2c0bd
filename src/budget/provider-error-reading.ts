import { parseJson } from "../shared/json.js";

/** What an error says, whichever SDK wrapped it. Texts and codes are in lower case. */
export interface ErrorReading {
  statuses: number[];
  /** Codes, types and class names, with words separated by spaces. */
  codes: string[];
  texts: string[];
  /** The texts as they were given. */
  originals: string[];
  /** The parameters that it blames, and the blocks that it lists. */
  params: string[];
  paths: string[];
  /** A web page came in place of the API's answer. Only its title is among the texts. */
  isPage?: boolean;
  attempted?: number;
  limit?: number;
}

/** Only these are followed: SDK errors also carry the request, whose text must not be taken for the provider's. */
const TEXT_FIELDS =
  "message Message msg errorMessage error detail body responseBody response data details metadata $metadata raw cause".split(
    " ",
  );
const CODE_FIELDS = "status statusCode status_code httpStatusCode code error_code type name".split(" ");
const STATUS_IN_TEXT = /(?:^|\b(?:error|status|code|http):? )([45]\d\d)\b(?! tokens)/;
const PAGE = /^([^<{]{0,40})<(?:!doctype html|html|head|body)\b/i;
const TITLE = /<(?:title|h1)>([^<]{0,200})/i;
const MAX_DEPTH = 12;
const MAX_VALUES = 200;
const MAX_PATHS = 4000;
/** A huge message quotes the request, and has its complaint at one end. */
const END_LENGTH = 2000;

export function readError(error: unknown): ErrorReading {
  const reading: ErrorReading = { statuses: [], codes: [], texts: [], originals: [], params: [], paths: [] };
  const seen = new Set<unknown>();

  function visit(value: unknown, depth: number): void {
    if (!value || depth > MAX_DEPTH || seen.size >= MAX_VALUES || seen.has(value)) return;
    seen.add(value);
    const page = typeof value === "string" && PAGE.exec(value);
    if (page) {
      reading.isPage = true;
      addText(reading, `${page[1]} ${TITLE.exec(page.input)?.[1] ?? ""}`);
    } else if (typeof value === "string") {
      const { text, json } = splitJson(value);
      visit(json, depth + 1);
      addText(reading, text);
    } else if (typeof value === "object") {
      addFields(reading, value);
      // After retries only the last failure counts. An array's first items are fields too.
      const last = fieldOf(value, "lastError");
      const children = last ? [last] : [...TEXT_FIELDS, "errors", "0", "1", "2"].map((name) => fieldOf(value, name));
      for (const child of children) visit(child, depth + 1);
    }
  }

  visit(error, 0);
  return reading;
}

function fieldOf(value: object, name: string): unknown {
  try {
    return Reflect.get(value, name);
  } catch {
    return undefined;
  }
}

function splitJson(text: string): { text: string; json?: unknown } {
  const start = text.indexOf("{");
  const end = text.lastIndexOf("}") + 1;
  const json = start < 0 || end <= start ? undefined : parseJson(text.slice(start, end));
  return json === undefined ? { text } : { json, text: text.slice(0, start) + text.slice(end) };
}

function addText(reading: ErrorReading, whole: string): void {
  const ends = whole.length > 2 * END_LENGTH ? `${whole.slice(0, END_LENGTH)}. ${whole.slice(-END_LENGTH)}` : whole;
  reading.originals.push(ends);
  const text = toWords(ends.replace(/https?:\/\/[^\s"']+/g, ""));
  const status = STATUS_IN_TEXT.exec(text)?.[1];
  if (status) reading.statuses.push(Number(status));
  if (text) reading.texts.push(text);
}

function addFields(reading: ErrorReading, value: object): void {
  for (const name of CODE_FIELDS) {
    const code = fieldOf(value, name);
    if (typeof code !== "string" && typeof code !== "number") continue;
    if (/^[45]\d\d$/.test(String(code))) reading.statuses.push(Number(code));
    else reading.codes.push(toWords(String(code).slice(0, END_LENGTH)));
  }
  const [param, paths] = [fieldOf(value, "param"), fieldOf(value, "paths")];
  if (typeof param === "string" && param) reading.params.push(param);
  if (Array.isArray(paths)) reading.paths.push(...paths.slice(0, MAX_PATHS).filter((path) => typeof path === "string"));
  const attempted = fieldOf(value, "n_prompt_tokens");
  const limit = fieldOf(value, "n_ctx");
  if (typeof attempted === "number" && attempted > 0) reading.attempted ??= attempted;
  if (typeof limit === "number" && limit > 0) reading.limit ??= limit;
}

/** `maxTokens`, `max_tokens` and "Max tokens" all read alike. */
function toWords(text: string): string {
  return text
    .replace(/([a-z])([A-Z][a-z])/g, "$1 $2")
    .replace(/[`'"\\]/g, "")
    .replace(/[_\s]+/g, " ")
    .toLowerCase()
    .trim();
}
