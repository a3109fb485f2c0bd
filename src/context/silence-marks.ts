/** What a piece of a reply is to the silence filter. */
export type MarkKind = "token" | "heartbeat" | "action" | "fence" | "reasoningStart" | "reasoningEnd";

// Every part is bounded, so looking ahead from each character of a reply takes linear time in all.
const GAP = "\\s{0,16}";
const QUOTE = "[\"']";
const TOKEN = [..."no_reply"];
const REASONING_TAGS = ["think", "thinking", "thought", "reasoning"];

interface Pattern {
  whole: RegExp;
  /** Matches if the text ends while it could still become the mark. */
  begun: RegExp;
}

function pattern(...spellings: string[][]): Pattern {
  const either = (spell: (parts: string[]) => string): RegExp => new RegExp(spellings.map(spell).join("|"), "iy");
  return {
    whole: either((parts) => parts.join("")),
    begun: either((parts) => `${parts.map((part) => `(?:${part}|$)`).join("")}$`),
  };
}

const PATTERNS: Record<MarkKind, Pattern> = {
  token: pattern(TOKEN),
  heartbeat: pattern([..."heartbeat_ok"]),
  action: pattern(["\\{", GAP, QUOTE, ..."action", QUOTE, GAP, ":", GAP, QUOTE, ...TOKEN, QUOTE, GAP, "\\}"]),
  fence: pattern([..."```json"], [..."```text"]),
  reasoningStart: pattern(...REASONING_TAGS.map((tag) => [...`<${tag}>`])),
  reasoningEnd: pattern(...REASONING_TAGS.map((tag) => [...`</${tag}>`])),
};

/** The characters that a token is spelt with. */
export const IN_TOKEN = /[no_replyhatbk]/i;

/** The mark of one of these kinds that starts at `at`, or `"unsure"` if only more text can tell. */
export function markAt(
  text: string,
  at: number,
  kinds: readonly MarkKind[],
): { kind: MarkKind; text: string } | "unsure" | undefined {
  for (const kind of kinds) {
    const { whole, begun } = PATTERNS[kind];
    whole.lastIndex = at;
    begun.lastIndex = at;
    const match = whole.exec(text);
    if (match) return { kind, text: match[0] };
    if (begun.test(text)) return "unsure";
  }
  return undefined;
}
