/** How much of a line's beginning, and of the text's end, is enough to tell what they are. */
const REMEMBERED = 80;
const FENCE = /^\s*(`{3,}|~{3,})(.*)/;
const PARAGRAPH_BREAK = /(\n\s*\n)/;
const CODE_OR_LIST = /[`~]|^(?: {4}|\t| {0,3}\* )/m;
const SENTENCE_END = /(?:[.!?…]["'”’»)\]*_]*\s|[。！？][」”]?)$/;
/** The dot of a list's number, or of an abbreviation that leads up to something. */
const NO_SENTENCE_END = /(?:^[\s>]*(?:\d+|[a-z]|[ivx]+)|\b(?:e\.g|i\.e|vs|cf|incl))\.\s$/i;

/**
 * Drops the tokens that stand apart from a reply's text. It is given all that is to be shown, in order: real text, and
 * the gaps within it, which hold only tokens, white space and punctuation.
 */
export class ApartTokens {
  private lineStart = "";
  /** Up to the last character that is no white space. */
  private ending = "";
  private space = "";
  /** The marks that opened the block of code which the text is in. */
  private fence: string | undefined;

  constructor(private readonly token: RegExp) {}

  /** Whether a token could stand apart even with no white space before it. */
  get mayEndSentence(): boolean {
    return /[。！？]/.test(this.ending.slice(-1));
  }

  text(text: string): string {
    text.split("\n").forEach((line, at) => {
      if (at > 0) this.endLine();
      this.lineStart += line.slice(0, REMEMBERED - this.lineStart.length);
    });
    const solid = text.trimEnd();
    if (solid !== "") [this.ending, this.space] = [(this.ending + this.space + solid).slice(-REMEMBERED), ""];
    this.space = (this.space + text.slice(solid.length)).slice(-REMEMBERED);
    return text;
  }

  /** What is shown of a gap that lies before the first text, between two texts, or after the last. */
  gap(gap: string, place: "first" | "between" | "last"): string {
    if (!this.token.test(gap)) return this.text(gap);
    const { ending, fence } = this;
    const parts = gap.split(PARAGRAPH_BREAK);
    let shown = "";
    for (let at = 0; at < parts.length; at += 2) {
      const paragraph = parts[at] ?? "";
      const isWhole = (at > 0 || place === "first") && (at < parts.length - 1 || place === "last");
      // What follows a colon completes its sentence.
      const isApart =
        isWhole && this.fence === undefined && isBare(paragraph, this.token) && !/[:：][*_]*$/.test(this.ending);
      if (!isApart) shown += this.text(paragraph + (parts[at + 1] ?? ""));
    }
    const hasDropped = shown.length < gap.length;
    if (place !== "last") return place === "first" && hasDropped ? shown.replace(/^\s*\n/, "") : shown;
    const rest = hasDropped ? shown.trimEnd() : shown;
    return fence === undefined ? (closingOfSentence(ending, rest, this.token) ?? rest) : rest;
  }

  private endLine(): void {
    const [, marks, rest = ""] = FENCE.exec(this.lineStart) ?? [];
    this.lineStart = "";
    if (marks === undefined) return;
    if (this.fence === undefined) this.fence = rest.includes("`") ? undefined : marks;
    else if (marks.startsWith(this.fence) && rest.trim() === "") this.fence = undefined;
  }
}

function isBare(text: string, token: RegExp): boolean {
  return token.test(text) && !CODE_OR_LIST.test(text.trimEnd());
}

/** If the gap is only tokens after a finished sentence: the quotes or brackets that close that sentence. */
function closingOfSentence(ending: string, gap: string, token: RegExp): string | undefined {
  const head = gap.slice(0, gap.search(token));
  const closing = head.slice(0, Math.max(0, head.search(/\s/)));
  const space = closing !== "" || /^\s/.test(head) ? " " : "";
  const line = (ending + closing).slice(-REMEMBERED).split("\n").at(-1) + space;
  const isFinished = SENTENCE_END.test(line) && !NO_SENTENCE_END.test(line);
  return isFinished && isBare(`.${gap.slice(closing.length)}`, token) ? closing : undefined;
}
