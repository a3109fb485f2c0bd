import { SilenceReader } from "../../context/silence-reader.js";
import type { SilenceOptions } from "../../index.js";

/** The silence filter for an answer whose text comes in blocks. They are judged as lines, but shown as they came. */
export class BlockFilter {
  private readonly filter: SilenceReader;
  private block: unknown;
  private taken = 0;
  private given = 0;
  /** The offsets of the line breaks that were put between blocks, and have yet to come out. */
  private readonly breaks: number[] = [];

  constructor(options: SilenceOptions | undefined) {
    this.filter = new SilenceReader(options);
  }

  /** Known once `end` has been called. */
  get isSilent(): boolean {
    return this.filter.kind === "silent";
  }

  push(text: string, block: unknown): string {
    const isNext = this.taken > 0 && block !== this.block;
    if (isNext) this.breaks.push(this.taken);
    const chunk = isNext ? `\n${text}` : text;
    this.block = block;
    this.taken += chunk.length;
    return this.withoutBreaks(this.filter.push(chunk));
  }

  end(): string {
    return this.withoutBreaks(this.filter.end());
  }

  private withoutBreaks(text: string): string {
    const start = this.given;
    this.given += text.length;
    const count = this.breaks.findIndex((at) => at >= this.given);
    const due = new Set(this.breaks.splice(0, count < 0 ? this.breaks.length : count));
    return due.size === 0 ? text : text.replace(/\n/g, (char, at: number) => (due.has(start + at) ? "" : char));
  }
}
