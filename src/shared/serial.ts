import { Line } from "./line.js";

/** Runs tasks one at a time, in order. */
export class Serial extends Line {
  private whenIdle: Array<() => void> | undefined;

  get isIdle(): boolean {
    return this.length === 0;
  }

  override leave(): void {
    super.leave();
    if (this.whenIdle && this.isIdle) for (const resolve of this.whenIdle.splice(0)) resolve();
  }

  async onIdle(): Promise<void> {
    while (!this.isIdle) {
      await new Promise<void>((resolve) => {
        this.whenIdle ??= [];
        this.whenIdle.push(resolve);
      });
    }
  }
}
