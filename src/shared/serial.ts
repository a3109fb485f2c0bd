/** Runs tasks one at a time, in order. A turn passes through dozens of these, which is too many for a `PQueue`. */
export class Serial {
  private last: Promise<void> | undefined;

  get isIdle(): boolean {
    return this.last === undefined;
  }

  /** When idle, it starts the task at once. */
  async run<T>(task: () => Promise<T>): Promise<T> {
    const before = this.last;
    let finish = (): void => {};
    const own = new Promise<void>((resolve) => {
      finish = resolve;
    });
    this.last = own;
    try {
      if (before) await before;
      return await task();
    } finally {
      if (this.last === own) this.last = undefined;
      finish();
    }
  }

  async onIdle(): Promise<void> {
    while (this.last) await this.last;
  }
}
