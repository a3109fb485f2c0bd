import { isObject } from "../../shared/json.js";
import { memoByIdentity } from "../../shared/memo.js";
import { type ModelMessage, textOf, toolCallsOf } from "../../transcript/message.js";

/** Anything longer is data. It is left out whole, since a shortened name would be a wrong one. */
const LONGEST_PATH = 200;
const LONGEST_NAME = 60;

const RUN = /(?:https?:\/\/|\b[A-Z]:\\)?[\p{L}\p{M}\d_$@~./\\-]{4,}/gu;
const FILE =
  /[\p{L}\d_]\.(?:[cm]?[jt]sx?|jsonl?|md|txt|py|rs|go|rb|java|kt|swift|c|cpp|h|cs|php|sh|sql|ya?ml|toml|ini|conf|lock|log|xml|html|s?css|[ct]sv|pdf|docx?|xlsx?|png|jpe?g|svg)$/u;
const PATH = /^(?:https?:\/\/|[A-Z]:\\|[~.]{0,2}\/[^/]+\/)[^/]|^[^/]+\/[^/]+\/[^/]|\/[^/]+\.[a-z]\w{0,5}$/;
/** `snake_case`, `camelCase`, `PascalCase` or `UPPER_CASE`. */
const COMPOUND = /[A-Za-z\d]_+[A-Za-z]|[a-z][A-Z]/;
const RANDOM = /\d[A-Za-z]+\d+[A-Za-z]+\d/;

/** The paths, file names, URLs and compound names of code in a text. In order, each once. */
export function namesIn(text: string): string[] {
  const found = new Set<string>();
  for (const [run] of text.matchAll(RUN)) {
    if (run.length > LONGEST_PATH || !/[./\\_]|[a-z][A-Z]/.test(run)) continue;
    const word = run.replace(/^-+|[./\\-]+$/g, "");
    if (FILE.test(word) || (PATH.test(word) && /[a-z]{2}/.test(word))) found.add(word);
    else
      for (const part of word.split(/[^\p{L}\p{M}\d_]+/u))
        if (part.length >= 4 && part.length <= LONGEST_NAME && COMPOUND.test(part) && !RANDOM.test(part))
          found.add(part);
  }
  return [...found];
}

/** Takes the credentials out of a text. */
export type Redact = (text: string) => string;

interface FieldText {
  field: string;
  text: string;
}

/** The names that are no part of a credential. The field's name may be all that shows a text to be one. */
export function redactedNamesIn({ field, text }: FieldText, redact: Redact): string[] {
  return namesIn(redact(`${field}: ${text}`)).filter((name) => name !== field);
}

/** The strings of a call's arguments in order, each with the name of its field. */
export function stringsIn(value: unknown, field: string = ""): FieldText[] {
  if (typeof value === "string") return [{ field, text: value }];
  if (Array.isArray(value)) return value.flatMap((inner) => stringsIn(inner, field));
  return isObject(value) ? Object.entries(value).flatMap(([name, inner]) => stringsIn(inner, name)) : [];
}

/** A message's text and the strings in its calls, without its reasoning. */
export function textsOf(message: ModelMessage): string[] {
  return [
    textOf(message),
    ...toolCallsOf(message).flatMap((call) => stringsIn(call.arguments).map(({ text }) => text)),
  ];
}

export const namesOf: (message: ModelMessage) => string[] = memoByIdentity((message: ModelMessage) =>
  namesIn(textsOf(message).join("\n")),
);
