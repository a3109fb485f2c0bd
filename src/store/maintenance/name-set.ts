import { hashOf } from "../../shared/hash.js";

/** 52 bits, which a double holds exactly. Zero marks a free slot. */
const printOf = (name: string): number => Number.parseInt(hashOf(name, 13), 16) + 1;

/**
 * A set of names that keeps only their hashes, outside the heap: 16 MB for a million. Once in billions of times it
 * has a name that it was not given, so ask it only for reasons to keep something.
 */
export class NameSet {
  private slots = new Float64Array(1024);
  private size = 0;

  add(name: string): void {
    if (++this.size * 4 > this.slots.length * 3) {
      const prints = this.slots;
      this.slots = new Float64Array(prints.length * 2);
      for (const print of prints) if (print) this.slots[this.slotOf(print)] = print;
    }
    const print = printOf(name);
    this.slots[this.slotOf(print)] = print;
  }

  hasAny(names: readonly string[]): boolean {
    return this.size > 0 && names.some((name) => this.slots[this.slotOf(printOf(name))] !== 0);
  }

  private slotOf(print: number): number {
    const { slots } = this;
    let at = print % slots.length;
    while (slots[at] !== 0 && slots[at] !== print) at = (at + 1) % slots.length;
    return at;
  }
}
