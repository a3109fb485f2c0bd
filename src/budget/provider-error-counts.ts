import { NO_ROOM_LEFT, OUTPUT } from "./provider-error-concepts.js";

/** The token counts in an error's text. `attempted` includes the room asked for the answer. */
export interface Counts {
  attempted?: number;
  limit?: number;
  output?: number;
}

type Role = "limit" | "total" | "input" | "output";

/** A number that stands alone, unlike those in model names, versions and paths. */
const NUMBER = /(?<![\w.[/-])(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(k?)(?![\w/]|-(?!token)|\.\d)/g;
const SUM = /\b(\d{1,12})(?: tokens)? ?\+ ?(\d{1,12})(?: tokens)? ?> ?(\d{1,12})/;
const RANGE = /\[\d{1,2}, ?(\d{1,12})\]/;
const CLAUSE_BREAK = /[.,;，。]|\b(?:but|however|while|whereas|and your?)\b/;
const CONTEXT_LENGTH = 80;

/** The words right after a number name it most surely; failing that, its clause does. The first match wins. */
const ROLE_AFTER: [RegExp, Role][] = [
  [/^ (?:tokens )?(?:(?:in|for|of) (?:the |your )?)?(?:output|completion|max (?:new )?tokens)/, "output"],
  [/^[ -](?:tokens? )?(?:maximum|limit|context)/, "limit"],
];
const ROLE_BEFORE: [RegExp, Role][] = [
  [/input and|requested\W*(?:about |a total of )?$|\b(?:got|received|given|needs|requires)\W*$/, "total"],
  [new RegExp(`(?:${OUTPUT.source})(?: tokens| is| of| too large|[ :=(])*$`), "output"],
  [/: (?:input|prompt)\W*$/, "input"],
  [
    /\bmax|limit|exceed|than|\bonly\b|context\W*$|allowed|up to|at most|context (?:len|size|win)|n ctx|[<>]|上限|最大|限制/,
    "limit",
  ],
  [/input|prompt|messages|request|token|length|输入|入力/, "input"],
];

export function countsIn(text: string): Counts {
  if (NO_ROOM_LEFT.test(text)) return {};
  const sum = SUM.exec(text);
  if (sum) return { attempted: Number(sum[1]) + Number(sum[2]), output: Number(sum[2]), limit: Number(sum[3]) };

  const found: Partial<Record<Role, number>> = {};
  let previousEnd = 0;
  for (const match of text.matchAll(NUMBER)) {
    const before = text.slice(Math.max(previousEnd, match.index - CONTEXT_LENGTH), match.index);
    previousEnd = match.index + match[0].length;
    const role = roleOf(before, text.slice(previousEnd, previousEnd + CONTEXT_LENGTH));
    if (role) found[role] ??= Number(match[1]?.replaceAll(",", "")) * (match[2] ? 1000 : 1);
  }
  const { input, output, total } = found;
  const limit = found.limit ?? Number(RANGE.exec(text)?.[1] ?? 0);
  const attempted = total ?? (input === undefined ? undefined : input + (output ?? 0));
  return { attempted: attempted || undefined, limit: limit || undefined, output };
}

function roleOf(before: string, after: string): Role | undefined {
  // An overshoot ("by 4 tokens") and a status are not sizes.
  if (/\b(?:by|error|code|status):? $/.test(before) || /^>/.test(after) || (before === "" && !/^ tokens/.test(after)))
    return undefined;
  const named = ROLE_AFTER.find(([pattern]) => pattern.test(after))?.[1];
  if (named) return named;
  if (/^(?: tokens)? ?> ?\d/.test(after)) return OUTPUT.test(before) ? "output" : "input";
  const clause = before.split(CLAUSE_BREAK).at(-1) ?? "";
  const role = ROLE_BEFORE.find(([pattern]) => pattern.test(clause))?.[1];
  if (role !== "limit" && /^ (?:inputs?|prompt) tokens/.test(after)) return "input";
  return role ?? (/^ tokens/.test(after) ? "input" : undefined);
}
