import { parseJson5 } from "../shared/json5.js";

/** Where one `key: value` stands in a JSON5 text. */
export interface Member {
  /** The keys from the root to this one. An array on the way is an empty string. */
  path: string[];
  start: number;
  end: number;
  /** The position of the comma that follows it. */
  comma?: number;
}

const TOKEN =
  /(\s+|\/\/[^\r\n]*|\/\*.*?\*\/)|"[^"\\\n]*(?:\\(?:\r\n|.)[^"\\\n]*)*"|'[^'\\\n]*(?:\\(?:\r\n|.)[^'\\\n]*)*'|[{}[\]:,]|[^\s{}[\]:,"'/]+/gsy;

function keyOf(token: string): string {
  try {
    return Object.keys(parseJson5(`{${token}:0}`))[0] ?? token;
  } catch {
    return token;
  }
}

/** The members of a text down to `depth`, in the order in which they end. In a broken text, those before the break. */
export function membersOf(text: string, depth: number): Member[] {
  const members: Member[] = [];
  /** For each open container, the member whose value it is. */
  const open: Array<Member | undefined> = [];
  let awaitingValue: Member | undefined;
  let justEnded: Member | undefined;
  let previous = { token: "", index: 0 };
  for (const { 0: token, 1: blank, index } of text.matchAll(TOKEN)) {
    if (blank) continue;
    let ended: Member | undefined;
    if (token === "{" || token === "[") open.push(awaitingValue);
    else if (token === "}" || token === "]") ended = open.pop();
    else if (token === "," && justEnded) justEnded.comma = index;
    else ended = awaitingValue;
    if (ended) members.push(Object.assign(ended, { end: index + token.length }));
    justEnded = ended;
    awaitingValue = undefined;
    if (token === ":" && open.length <= depth) {
      const parents = open.slice(1).map((member) => member?.path.at(-1) ?? "");
      awaitingValue = { path: [...parents, keyOf(previous.token)], start: previous.index, end: index };
    }
    previous = { token, index };
  }
  return members;
}
