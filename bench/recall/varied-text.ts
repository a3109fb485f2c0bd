const WORDS = 60_000;
const COMMON = "the of and to a in is it that for you was with on as have but be they at".split(" ");
const SYLLABLES = [..."bcdfghklmnprstvz"].flatMap((first) => [..."aeiou"].map((vowel) => first + vowel));

/** Seeded text in which words are as unevenly common as in a language, with some identifiers among them. */
export class VariedText {
  constructor(private seed: number) {}

  /** A chat's message or, now and then, a long answer. */
  message(): string {
    const sentences = this.random() < 0.15 ? 20 + this.random() * 60 : 1 + this.random() * 6;
    return Array.from({ length: sentences }, () => `${this.words(6 + this.random() * 14)}.`).join(" ");
  }

  question(): string {
    return `What was ${this.words(4 + this.random() * 6)}?`;
  }

  private words(length: number): string {
    return Array.from({ length }, () => this.word()).join(" ");
  }

  private word(): string {
    if (this.random() < 0.005) return `INV-${Math.floor(this.random() * 1e6)}`;
    const rank = Math.floor(WORDS ** this.random()) - 1;
    let word = "";
    for (let left = rank * 7 + SYLLABLES.length; left > 0; left = Math.floor(left / SYLLABLES.length))
      word += SYLLABLES[left % SYLLABLES.length];
    return COMMON[rank] ?? `${word}k`;
  }

  private random(): number {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return this.seed / 2 ** 32;
  }
}
