import { ThreadkeepError } from "../shared/error.js";
import { ApartTokens } from "./silence-apart.js";
import { IN_TOKEN, type MarkKind, markAt } from "./silence-marks.js";

const WRAPPING = /[\s"'`*_~“”‘’«»「」()[\]]/;
const CLOSING = /[.,;:!?…。！？]/;
const UNSURE = new RegExp([WRAPPING, CLOSING, IN_TOKEN].map(({ source }) => source).join("|"), "i");
const USUAL = { kinds: ["token"], token: /no_reply/i } as const;
const IN_HEARTBEAT = { kinds: ["token", "heartbeat"], token: /no_reply|heartbeat_ok/i } as const;

/** Whether a whole reply has text and no token of any kind, so that there is nothing to classify. */
export function isPlainReply(reply: string): boolean {
  return typeof reply === "string" && /\S/.test(reply) && !IN_HEARTBEAT.token.test(reply);
}

/**
 * The one classifier. It decides a character at a time, and waits wherever it must look ahead, so how a reply was
 * split cannot change what comes out. Its members have `#` names, which a minifier shortens for browsers.
 */
export class SilenceReader {
  /** `muted` is the rest of a background reply that began with the token. */
  #place: "start" | "reasoning" | "text" | "muted" = "start";
  /** The end of the last chunk, where only more text can tell what it is. */
  #unread = "";
  /** The reasoning blocks that open the reply, and whether a token lay outside them. */
  #lead = { text: "", hasToken: false };
  /** What has been read since then, or since the last real text. */
  #held = "";
  /** Where the tokens in `held` end. */
  #tokenEnds: number[] = [];
  /** Punctuation here would belong to a token. */
  #closesToken = false;
  #isSilent = false;
  readonly #background: boolean;
  readonly #spelling: { kinds: readonly MarkKind[]; token: RegExp };
  readonly #shown: ApartTokens;

  constructor({ background = false, heartbeat = false }: { background?: boolean; heartbeat?: boolean } = {}) {
    this.#background = background || heartbeat;
    this.#spelling = heartbeat ? IN_HEARTBEAT : USUAL;
    this.#shown = new ApartTokens(this.#spelling.token);
  }

  /** Known once `end` has been called. */
  get kind(): "reply" | "silent" | "empty" {
    return this.#place === "text" ? "reply" : this.#isSilent ? "silent" : "empty";
  }

  push(chunk: string): string {
    if (typeof chunk !== "string") {
      throw new ThreadkeepError("INVALID_ARGUMENT", "A reply must be text. Decode bytes, or pick each event's text.");
    }
    return this.#read(this.#unread + chunk, false);
  }

  end(): string {
    const shown = this.#read(this.#unread, true);
    const rest = this.#place === "text" ? this.#shown.gap(this.#held, "last") : this.#wholeReply();
    this.#held = this.#lead.text = "";
    this.#tokenEnds = [];
    return shown + rest;
  }

  #read(text: string, isLast: boolean): string {
    let shown = "";
    let at = 0;
    let searched = 0;
    while (at < text.length && this.#place !== "muted") {
      if (this.#place === "text" && this.#held === "" && at >= searched) {
        // All is shown up to the last real text before the next token.
        const found = text.slice(at).search(this.#spelling.token);
        searched = found < 0 ? text.length : at + found;
        let sure = searched;
        while (sure > at && UNSURE.test(text.charAt(sure - 1))) sure -= 1;
        shown += this.#shown.text(text.slice(at, sure));
        at = sure;
        if (at === text.length) break;
      }
      const char = text.charAt(at);
      const mark = markAt(text, at, this.#expected());
      // A capital or a hyphen straight after the token may or may not continue a word.
      const followsToken = this.#place === "start" && this.#tokenEnds.length > 0;
      if (!isLast && (mark === "unsure" || (followsToken && at === text.length - 1 && /[A-Z-]/.test(char)))) break;
      if (typeof mark === "object") this.#hold(mark.text, mark.kind);
      else if (this.#isPadding(char)) this.#pad(char);
      else shown += this.#release(char, text.charAt(at + 1));
      at += typeof mark === "object" ? mark.text.length : 1;
    }
    this.#unread = this.#place === "muted" ? "" : text.slice(at);
    return shown;
  }

  #expected(): readonly MarkKind[] {
    const { kinds } = this.#spelling;
    if (this.#place === "reasoning") return ["reasoningEnd"];
    if (this.#place === "start") return [...kinds, "action", "fence", "reasoningStart"];
    return this.#held !== "" || this.#shown.mayEndSentence ? kinds : [];
  }

  #isPadding(char: string): boolean {
    return this.#place === "reasoning" || WRAPPING.test(char) || (this.#closesToken && CLOSING.test(char));
  }

  #pad(char: string): void {
    this.#held += char;
    if (char === "\n" && this.#place === "text") this.#closesToken = false;
  }

  #hold(text: string, kind: MarkKind): void {
    this.#held += text;
    if (kind === "reasoningStart") this.#place = "reasoning";
    else if (kind === "reasoningEnd") {
      this.#lead = { text: this.#lead.text + this.#held, hasToken: this.#lead.hasToken || this.#tokenEnds.length > 0 };
      [this.#place, this.#held, this.#tokenEnds] = ["start", "", []];
    } else if (kind !== "fence") {
      this.#tokenEnds.push(this.#held.length);
      this.#closesToken = true;
    }
  }

  /** Real text has come: gives it, with whatever was held that belongs to it. */
  #release(char: string, next: string): string {
    const held = this.#held;
    const lead = this.#lead;
    const isFirst = this.#place === "start";
    this.#isSilent = isFirst && this.#background && (lead.hasToken || this.#holdsWholeToken(char + next));
    this.#place = this.#isSilent ? "muted" : "text";
    this.#held = "";
    this.#tokenEnds = [];
    this.#closesToken = false;
    if (this.#isSilent) return "";
    const gap = this.#shown.gap(held, isFirst ? "first" : "between");
    // Reasoning that led to the token goes with it.
    const reasoning = isFirst && gap === held && !lead.hasToken ? lead.text : "";
    return reasoning + gap + this.#shown.text(char);
  }

  /** The start of `no_reply@example.com` or `NO_REPLY_TIMEOUT` is no token. That of `NO_REPLYHello` is. */
  #holdsWholeToken(following: string): boolean {
    const after = this.#held.slice(this.#tokenEnds.at(-1)) + following;
    const isInWord = /^(?:_*|[.-])[a-z\d@]/i.test(after) && !/^\.?[A-Z][a-z]/.test(after);
    return this.#tokenEnds.length > (isInWord ? 1 : 0);
  }

  /** The reply ended before any real text. Without a token, it is padding or reasoning, and stays as it is. */
  #wholeReply(): string {
    const whole = this.#lead.text + this.#held;
    this.#isSilent ||= this.#lead.hasToken || this.#tokenEnds.length > 0;
    if (this.#isSilent || whole.trim() === "") return "";
    this.#place = "text";
    return whole;
  }
}
