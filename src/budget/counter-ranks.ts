const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const SPACE = 0x20;
const PADDING = 0x3d;
/** Over twice as many as there are tokens, and a power of two. */
const SLOTS = 2 ** 19;
/** The rank of bytes that make no token. */
const NONE = SLOTS;
const LOW_BITS = SLOTS - 1;

function hashBytes(bytes: Uint8Array, from: number, to: number): number {
  let hash = 0x811c9dc5;
  for (let at = from; at < to; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  return hash ^ (hash >>> 15);
}

/** A vocabulary in typed arrays. It takes 5 MB, where tiktoken's WASM takes 50 and a `Map` of strings 20. */
class Ranks {
  /** Every token, in the order of their ranks. */
  private readonly bytes: Uint8Array;
  /** By rank, where each token starts, and so where the one before it ends. */
  private readonly starts = new Int32Array(SLOTS / 2);
  /** A hash table of ranks, each plus one. The high bits are those of the hash, which spares most comparisons. */
  private readonly slots = new Int32Array(SLOTS);

  /** `table` is tiktoken's: "! 0 ", and then each token in base64, with spaces between. */
  constructor(table: string) {
    const digits = new Uint8Array(128);
    for (let at = 0; at < BASE64.length; at++) digits[BASE64.charCodeAt(at)] = at;
    this.bytes = new Uint8Array(Math.ceil(table.length * 0.75));
    let [rank, end, held, bits] = [0, 0, 0, 0];
    for (let at = "! 0 ".length; at <= table.length; at++) {
      const unit = at < table.length ? table.charCodeAt(at) : SPACE;
      if (unit === SPACE) {
        this.add(rank++, end);
        bits = 0;
      } else if (unit !== PADDING) {
        held = (held << 6) | (digits[unit] as number);
        bits += 6;
        if (bits < 8) continue;
        bits -= 8;
        this.bytes[end++] = held >> bits;
      }
    }
  }

  of(word: Uint8Array, from: number, to: number): number {
    const { bytes, starts, slots } = this;
    const hash = hashBytes(word, from, to);
    for (let slot = hash & LOW_BITS; slots[slot] !== 0; slot = (slot + 1) & LOW_BITS) {
      const held = slots[slot] as number;
      if ((held ^ hash) & ~LOW_BITS) continue;
      const rank = (held & LOW_BITS) - 1;
      const offset = (starts[rank] as number) - from;
      if (starts[rank + 1] !== offset + to) continue;
      let at = from;
      while (at < to && word[at] === bytes[offset + at]) at++;
      if (at === to) return rank;
    }
    return NONE;
  }

  private add(rank: number, end: number): void {
    this.starts[rank + 1] = end;
    const hash = hashBytes(this.bytes, this.starts[rank] as number, end);
    let slot = hash & LOW_BITS;
    while (this.slots[slot] !== 0) slot = (slot + 1) & LOW_BITS;
    this.slots[slot] = (hash & ~LOW_BITS) | (rank + 1);
  }
}

/** Byte-pair encoding: the neighbours that make the token of lowest rank are joined, until none make a token. */
class Merger {
  private readonly encoder = new TextEncoder();
  private word = new Uint8Array(0);
  // Both go by the byte at which a part starts: where it ends (0 once it is joined), and the rank that it makes with the next part.
  private ends = new Int32Array(0);
  private pairs = new Int32Array(0);

  constructor(private readonly ranks: Ranks) {}

  count(text: string): number {
    const most = 3 * text.length;
    if (most > this.word.length)
      [this.word, this.ends, this.pairs] = [new Uint8Array(most), new Int32Array(most), new Int32Array(most)];
    const { word, ends, pairs } = this;
    const length = this.encoder.encodeInto(text, word).written;
    if (length <= 1) return length;
    if (this.ranks.of(word, 0, length) !== NONE) return 1;
    for (let at = 0; at < length; at++) ends[at] = at + 1;
    for (let at = 0; at < length; at++) this.notePair(at, length);
    for (let parts = length; ; parts--) {
      let lowest = NONE;
      let start = 0;
      for (let at = 0; at < length; at++) {
        if ((pairs[at] as number) >= lowest) continue;
        lowest = pairs[at] as number;
        start = at;
      }
      if (lowest === NONE) return parts;
      const next = ends[start] as number;
      ends[start] = ends[next] as number;
      ends[next] = 0;
      pairs[next] = NONE;
      this.notePair(start, length);
      let before = start - 1;
      while (before > 0 && ends[before] === 0) before--;
      if (before >= 0) this.notePair(before, length);
    }
  }

  private notePair(start: number, length: number): void {
    const end = this.ends[start] as number;
    this.pairs[start] = end < length ? this.ranks.of(this.word, start, this.ends[end] as number) : NONE;
  }
}

/** Counts the tokens of one word, by tiktoken's table of ranks. */
export function wordCounterOf(table: string): (word: string) => number {
  const merger = new Merger(new Ranks(table));
  return (word) => merger.count(word);
}
