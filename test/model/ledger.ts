import { filler } from "../support/harness.js";

/** When a call ran, in the ledger's time. A call that failed may still have taken effect, so it stays on record. */
export interface Span {
  began: number;
  ended: number;
  acknowledged: boolean;
}

/** Something that was handed to the library under a label of its own. A `mark` is kept on the row. */
export interface Written extends Span {
  kind: "message" | "notice" | "pin" | "mark";
  key: string;
  label: string;
  text: string;
  pinName?: string;
  /** Appended from outside any turn. */
  isInterjection?: boolean;
  /** Every call that carried it, if it has a `messageId`. */
  deliveries?: Span[];
  /** It came by `receive`, at least once. */
  isReceived?: boolean;
  /** A heartbeat's prompt, which no person sees. */
  isEvent?: boolean;
  speaker?: string;
  /** For a tool's result, the label of the answer that called the tool. */
  calledBy?: string;
  /** What a drained conversation must have done with it. */
  due?: "answer" | "send";
  isAnswered?: boolean;
  isSent?: boolean;
}

/** What may take things out of a context. An `end` is a reset or a removal, and a `rewind` a branch, a restore or a replacement. */
export interface Move extends Span {
  kind: "end" | "rewind" | "unpin" | "fork" | "stop" | "retract";
  how?: "reset" | "delete" | "erase" | "replace" | "abort" | "messageId";
  /** What is retracted or replaced. */
  label?: string;
  key: string;
  pinName?: string;
  from?: string;
}

/** Text that the library gave out, and read no earlier than `since`. The summariser is not told the key. */
export interface Sighting {
  where: string;
  key?: string;
  since: number;
  /** When the call that led to it began, where that is known better than `since`. */
  askedAt?: number;
  text: string;
}

/** Every message holds this word, so one search can find them all. */
export const COMMON_WORD = "parcel";

/** The labels in a text, be they of whole messages or only named by a summary. */
export const mentionsIn = (text: string): string[] => [...new Set(text.match(/(?<=<)m\d+(?=>)/g))];

/** The labels of the messages that a text holds in their own words, in order and with any repeats. */
export const originalsIn = (text: string): string[] => text.match(/(?<=<)m\d+(?=> the)/g) ?? [];

/** A text without the blocks of automatic recall, which quote messages again and out of order. */
export const unrecalled = (text: string): string => text.replace(/\[Recalled\] .*?\[Recalled: end\]/gs, "");

/** Of two calls that overlap, either may take effect first, so this is the only order that can be demanded. */
export const isBefore = (first: Span, second: Span): boolean => first.ended < second.began;

/** What was asked, what was acknowledged and what was seen. It knows nothing of how the library stores things. */
export class Ledger {
  time = 0;
  readonly written = new Map<string, Written>();
  readonly moves: Move[] = [];
  readonly sightings: Sighting[] = [];
  /** Wrongs noticed inside callbacks, where the library might swallow an exception. */
  readonly faults: string[] = [];

  now(): number {
    return ++this.time;
  }

  span(): Span {
    return { began: this.now(), ended: Infinity, acknowledged: false };
  }

  write(kind: Written["kind"], key: string, tokens: number, more: Partial<Written> = {}): Written {
    const label = `m${this.written.size}`;
    const written = { ...this.span(), kind, key, label, text: `${COMMON_WORD} ${filler(tokens, label)}`, ...more };
    this.written.set(label, written);
    return written;
  }

  named(labels: string[]): Written[] {
    return labels.flatMap((label) => this.written.get(label) ?? []);
  }

  move(kind: Move["kind"], key: string, more: Partial<Move> = {}): Move {
    const move = { ...this.span(), kind, key, ...more };
    this.moves.push(move);
    return move;
  }

  acknowledge(span: Span): void {
    if (!span.acknowledged) Object.assign(span, { acknowledged: true, ended: this.now() });
  }

  /** Ends a span with the call that it stands for. */
  async track<T>(span: Span, call: Promise<T>): Promise<T> {
    try {
      const result = await call;
      this.acknowledge(span);
      return result;
    } finally {
      if (!span.acknowledged) span.ended = this.now();
    }
  }

  /** The moves of these kinds that may have come after something was written. */
  movesAfter(written: Written, ...kinds: Move["kind"][]): Move[] {
    return this.moves.filter(
      (move) => move.key === written.key && kinds.includes(move.kind) && !isBefore(move, written),
    );
  }

  /** Whether an erasure of a key may have come after a time. */
  mayBeErased(key: string, time: number): boolean {
    return this.moves.some((it) => it.how === "erase" && it.key === key && it.ended > time);
  }

  /** Whether a retraction may have taken it from its own key. */
  mayBeRetracted({ key, label, calledBy = label }: Written): boolean {
    return this.moves.some(
      (it) => it.kind === "retract" && it.key === key && (it.label === label || it.label === calledBy),
    );
  }

  /** Whether a key's session certainly ended between a call and a later time. */
  endedBetween(key: string, span: Span, time: number): boolean {
    return this.moves.some(
      (move) =>
        move.kind === "end" && move.key === key && move.acknowledged && isBefore(span, move) && move.ended < time,
    );
  }
}
