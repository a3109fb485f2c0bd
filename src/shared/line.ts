interface Place {
  enter(): void;
  onEnter: (() => void) | undefined;
  next?: Place;
}

/** Lets a few in at a time, in order. Every turn passes through dozens of lines, so one with room costs only a count. */
export class Line {
  /** How many are inside or waiting. */
  length = 0;
  private first: Place | undefined;
  private last: Place | undefined;
  private lastUrgent: Place | undefined;

  constructor(private readonly room: number = 1) {}

  /**
   * Gives a promise if there is a wait. The urgent go before all others who wait. Each who has entered has to `leave`.
   * `onEnter` is called at the very end of a wait.
   */
  enter(isUrgent = false, onEnter?: () => void): Promise<void> | undefined {
    if (this.length++ < this.room) return undefined;
    return new Promise((enter) => {
      const before = isUrgent ? this.lastUrgent : this.last;
      const place: Place = { enter, onEnter, next: before ? before.next : this.first };
      if (before) before.next = place;
      else this.first = place;
      if (!place.next) this.last = place;
      if (isUrgent) this.lastUrgent = place;
    });
  }

  leave(): void {
    this.length -= 1;
    const { first } = this;
    if (!first) return;
    this.first = first.next;
    if (first === this.last) this.last = undefined;
    if (first === this.lastUrgent) this.lastUrgent = undefined;
    first.onEnter?.();
    first.enter();
  }

  /** With room, it starts the task at once. */
  async run<T>(task: () => Promise<T>): Promise<T> {
    const wait = this.enter();
    if (wait) await wait;
    try {
      return await task();
    } finally {
      this.leave();
    }
  }
}
