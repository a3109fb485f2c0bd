import { Relay } from "../shared/relay.js";

/** Background work. Any request can stop it or wait for it. */
export class Aside {
  readonly relay = new Relay();
  /** Never rejects. */
  readonly done: Promise<void>;
  private readonly controller = new AbortController();
  private readonly held: Array<() => void> = [];
  private readonly endings: Array<() => void> = [];

  constructor(
    /** It is of no use once the manager closes. */
    readonly isOptional: boolean,
    work: (signal: AbortSignal, aside: Aside) => Promise<unknown>,
  ) {
    this.done = new Promise((resolve) => this.atEnd(resolve));
    const end = (): void => {
      this.held.length = 0;
      this.end();
    };
    work(this.controller.signal, this).then(end, end);
  }

  abort(): void {
    this.relay.post(() => this.controller.abort());
  }

  /** Calls `ending` when the work ends, or is abandoned. */
  atEnd(ending: () => void): void {
    this.endings.push(ending);
  }

  /** For what the work gives back itself, unless its request ends under it. */
  whenAbandoned(giveBack: () => void): void {
    this.held.push(giveBack);
  }

  abandon(): void {
    for (const giveBack of this.held.splice(0)) giveBack();
    this.end();
  }

  private end(): void {
    for (const ending of this.endings.splice(0)) ending();
  }
}
