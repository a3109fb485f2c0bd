import { ThreadkeepError } from "../shared/error.js";
import { IN_TOKEN, type MarkKind, markAt } from "./silence-marks.js";

const WRAPPING = /[\s"'`*_~“”‘’«»「」()[\]]/;
const CLOSING = /[.,;:!?…。！？]/;
const SENTENCE_END = /[.!?…。！？]/;
const UNSURE = new RegExp([WRAPPING, CLOSING, IN_TOKEN].map(({ source }) => source).join("|"), "i");

/** The index of the last character that can be neither padding nor part of a token, or -1. */
function lastSureText(text: string): number {
  let at = text.length - 1;
  while (at >= 0 && UNSURE.test(text.charAt(at))) at -= 1;
  return at;
}

/**
 * The one classifier. It decides a character at a time, and waits wherever it must look ahead, so how a reply was
 * split cannot change what comes out.
 */
export class SilenceReader {
  /** `muted` is the rest of a background reply that began with the token. */
  private place: "start" | "reasoning" | "text" | "muted" = "start";
  /** The end of the last chunk, where only more text can tell what it is. */
  private unread = "";
  /** What has been read since the last real text. */
  private held = "";
  /** Where the tokens in `held` are. */
  private tokens: Array<{ start: number; end: number }> = [];
  private lastShown = "";
  private beganWithToken = false;

  constructor(private readonly background: boolean) {}

  /** Known once `end` has been called. */
  get kind(): "reply" | "silent" | "empty" {
    return this.place === "text" ? "reply" : this.beganWithToken ? "silent" : "empty";
  }

  push(chunk: string): string {
    if (typeof chunk !== "string") {
      throw new ThreadkeepError("INVALID_ARGUMENT", "A reply must be text. Decode bytes, or pick each event's text.");
    }
    return this.read(this.unread + chunk, false);
  }

  end(): string {
    const shown = this.read(this.unread, true);
    const rest = this.place === "text" ? this.withoutLastTokens() : this.wholeReply();
    this.held = "";
    this.tokens = [];
    return shown + rest;
  }

  private read(text: string, isLast: boolean): string {
    let shown = "";
    let at = 0;
    const sure = lastSureText(text);
    while (at < text.length && this.place !== "muted") {
      if (this.place === "text" && at < sure) {
        // Whatever lies before real text is shown with it.
        this.held += text.slice(at, sure);
        at = sure;
      }
      const char = text.charAt(at);
      const mark = markAt(text, at, this.expected());
      // A capital or a hyphen straight after the token may or may not continue a word.
      const followsToken = this.place === "start" && this.tokens.length > 0;
      if (!isLast && (mark === "unsure" || (followsToken && at === text.length - 1 && /[A-Z-]/.test(char)))) break;
      if (typeof mark === "object") this.hold(mark.text, mark.kind);
      else if (this.isPadding(char)) this.held += char;
      else shown += this.release(char, text.charAt(at + 1));
      at += typeof mark === "object" ? mark.text.length : 1;
    }
    this.unread = this.place === "muted" ? "" : text.slice(at);
    return shown;
  }

  private expected(): MarkKind[] {
    if (this.place === "reasoning") return ["reasoningEnd"];
    if (this.place === "start") return ["token", "fence", "reasoningStart"];
    return this.held !== "" || SENTENCE_END.test(this.lastShown) ? ["token"] : [];
  }

  private isPadding(char: string): boolean {
    return this.place === "reasoning" || WRAPPING.test(char) || (this.tokens.length > 0 && CLOSING.test(char));
  }

  private hold(text: string, kind: MarkKind): void {
    if (kind === "token") this.tokens.push({ start: this.held.length, end: this.held.length + text.length });
    if (kind === "reasoningStart") this.place = "reasoning";
    if (kind === "reasoningEnd") this.place = "start";
    this.held += text;
  }

  /** Real text has come: gives it, with whatever was held that belongs to it. */
  private release(char: string, next: string): string {
    const token = this.place === "start" ? this.lastWholeToken(char + next) : undefined;
    // Marks that touch the token close it. Those after a space open the text.
    const before = token ? this.held.slice(token.end).replace(/^\S*\s*/, "") : this.held;
    this.beganWithToken ||= token !== undefined;
    this.place = token && this.background ? "muted" : "text";
    this.held = "";
    this.tokens = [];
    this.lastShown = char;
    return this.place === "muted" ? "" : before + char;
  }

  /** The start of `no_reply@example.com` or `NO_REPLY_TIMEOUT` is no token. That of `NO_REPLYHello` is. */
  private lastWholeToken(following: string): { end: number } | undefined {
    const after = this.held.slice(this.tokens.at(-1)?.end) + following;
    const isInWord = /^(?:_*|[.-])[a-z\d@]/i.test(after) && !/^\.?[A-Z][a-z]/.test(after);
    return this.tokens.at(isInWord ? -2 : -1);
  }

  /** The reply ended before any real text. Without a token, it is padding or reasoning, and stays as it is. */
  private wholeReply(): string {
    this.beganWithToken ||= this.tokens.length > 0;
    if (this.beganWithToken || this.held.trim() === "") return "";
    this.place = "text";
    return this.held;
  }

  /** A token after the text is dropped, unless it is part of the last sentence or word. */
  private withoutLastTokens(): string {
    const { held, lastShown } = this;
    const [first] = this.tokens;
    if (!first) return held;
    const before = held.slice(0, first.start);
    const space = before.split("").findLastIndex((char) => /\s/.test(char));
    const standsApart = before.includes("\n") || SENTENCE_END.test(lastShown);
    const isMentioned = space < 0 || /[^\s*_a-z]/i.test(held.slice(space));
    return standsApart || !isMentioned ? before.slice(0, Math.max(space, 0)).trimEnd() : held;
  }
}
