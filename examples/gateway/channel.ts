import { setTimeout as sleep } from "node:timers/promises";
import type { Route } from "threadkeep";

export interface Incoming {
  /** The same each time that the message is delivered. */
  id: string;
  route: Route;
  text: string;
  /** A direct message, or one that mentions the bot. */
  isForBot: boolean;
}

export type Handler = (message: Incoming) => Promise<void>;

/** What the gateway needs of a messaging service. */
export interface Channel {
  /** Delivers messages in order. One is acknowledged when `handler` resolves, and comes again until then. */
  listen(signal: AbortSignal, handler: Handler): void;
  send(to: string | undefined, text: string): Promise<void>;
}

const POLL_MS = 5;

/** Stands in for a messaging service. Like a real one, it outlives the gateway that listens to it. */
export class StandInChannel implements Channel {
  /** Oldest first. */
  readonly unacknowledged: Incoming[] = [];

  constructor(
    readonly send: Channel["send"],
    /** Awaited as an acknowledgement travels back. If it throws, the acknowledgement is lost. */
    private readonly onAcknowledge: (message: Incoming) => unknown,
  ) {}

  post(message: Incoming): void {
    this.unacknowledged.push(message);
  }

  async listen(signal: AbortSignal, handler: Handler): Promise<void> {
    while (!signal.aborted) {
      const [message] = this.unacknowledged;
      if (message && (await this.deliver(message, handler))) this.unacknowledged.shift();
      else await sleep(POLL_MS);
    }
  }

  private async deliver(message: Incoming, handler: Handler): Promise<boolean> {
    try {
      await handler(message);
      await this.onAcknowledge(message);
      return true;
    } catch {
      return false;
    }
  }
}
