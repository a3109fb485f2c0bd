import { countTokens } from "../../budget/counter.js";
import type { RequestPoint } from "./report.js";

/** Keeps the last `most` of what is added. */
export class Latest<T> {
  private held: T[] = [];

  constructor(private readonly most: number) {}

  add(item: T): void {
    if (this.held.push(item) >= this.most * 2) this.held = this.items;
  }

  get items(): T[] {
    return this.held.slice(-this.most);
  }
}

/** Keeps at most `most` requests, evenly spread. Each is the largest of its run, so that no peak is lost. */
export class Peaks {
  points: RequestPoint[] = [];
  private run = 1;

  constructor(private readonly most: number) {}

  add(point: RequestPoint): void {
    if (point.number > this.most * this.run) {
      const { points } = this;
      this.points = [];
      this.run *= 2;
      for (const earlier of points) this.add(earlier);
    }
    const slot = Math.floor((point.number - 1) / this.run);
    if (point.prompt >= (this.points[slot]?.prompt ?? 0)) this.points[slot] = point;
  }
}

/** Counts exactly up to a number of characters, and from there on by the rate that it has seen. */
export class BoundedCounter {
  isEstimating = false;
  private characters = 0;
  private tokens = 0;

  constructor(private readonly mostCharacters: number) {}

  readonly count = (text: string): number => {
    this.isEstimating = this.characters >= this.mostCharacters;
    if (this.isEstimating) return Math.ceil((text.length * this.tokens) / this.characters);
    const tokens = countTokens(text);
    this.characters += text.length;
    this.tokens += tokens;
    return tokens;
  };
}
