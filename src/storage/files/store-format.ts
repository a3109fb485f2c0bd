import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";
import { parseJson5 } from "../../shared/json5.js";
import { parseObject } from "./parse-object.js";

/** Every value of `sessions.json` by key, valid row or not. */
export type Rows = Map<string, unknown>;

function corrupt(path: string, line: number, column: number, fault: string, cause?: unknown): ThreadkeepError {
  return new ThreadkeepError(
    "STORE_CORRUPT",
    `${path} cannot be read at line ${line}, column ${column}: ${fault}. It has been left as it is. ` +
      "Repair it, restore a copy, or run `threadkeep doctor --fix`, which sets it aside and rebuilds it.",
    { cause },
  );
}

/** Much slower than `JSON.parse`, but takes what people write by hand, and says where a fault is. */
function parseByHand(text: string, path: string): unknown {
  // JSON5 allows NULs in a string, where a hole that a crash left could join the start of one row to the end of another.
  const hole = text.indexOf("\0");
  if (hole >= 0) {
    const before = text.slice(0, hole).split("\n");
    throw corrupt(path, before.length, (before.at(-1)?.length ?? 0) + 1, "it has NUL bytes in place of text");
  }
  try {
    return parseJson5(text);
  } catch (error) {
    const { lineNumber = 1, columnNumber = 1 } = error as { lineNumber?: number; columnNumber?: number };
    throw corrupt(path, lineNumber, columnNumber, messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, ""), error);
  }
}

export function parseStore(text: string, path: string): Rows {
  const store = parseObject(text) ?? parseByHand(text, path);
  if (!isObject(store)) throw corrupt(path, 1, 1, "it must be one object that maps keys to rows");
  const rows: Rows = new Map();
  for (const key of Object.keys(store)) rows.set(key, store[key]);
  return rows;
}

/** What `JSON.stringify(store, null, 2)` gives, a row at a time. */
export function* formatStore(rows: Rows): Iterable<string> {
  let separator = "{";
  for (const [key, row] of rows) {
    // The array indents the row by one level; its brackets are cut off.
    yield `${separator}\n  ${JSON.stringify(key)}: ${JSON.stringify([row], null, 2).slice(4, -2)}`;
    separator = ",";
  }
  yield separator === "{" ? "{}" : "\n}";
}
