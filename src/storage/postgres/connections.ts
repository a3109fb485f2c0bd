import { acquire } from "../../shared/abort.js";
import { pause } from "../pause.js";
import { DriverFailure } from "./failures.js";
import type { PostgresClient, PostgresPool } from "./pool.js";

/** Gives the rows of the last statement. */
export type Query = <Row>(text: string, values?: unknown[]) => Promise<Row[]>;

/** A server that has never answered is more likely a wrong address than a restart. */
const FIRST_CONTACT_MS = 3000;
const LONGEST_PAUSE_MS = 250;

const ignore = (): void => {};
const guardedPools = new WeakSet<PostgresPool>();

async function fromDriver<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (cause) {
    throw new DriverFailure(cause);
  }
}

/** Borrows connections for a moment each, and rides out a server that is away. */
export class Connections {
  readonly #running = new Set<Promise<unknown>>();
  #hasConnected = false;

  constructor(
    private readonly pool: PostgresPool,
    private readonly retryMs: number,
  ) {}

  /** `work` runs again on a new connection if the old one breaks, so it must be safe to repeat. */
  use<T>(work: (query: Query) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const running = this.#retry(work, signal).finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running;
  }

  async settle(): Promise<void> {
    while (this.#running.size > 0) await Promise.allSettled(this.#running);
  }

  async #retry<T>(work: (query: Query) => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    let failingSince: number | undefined;
    for (;;) {
      try {
        return await this.#attempt(work, signal);
      } catch (error) {
        if (!(error instanceof DriverFailure)) throw error;
        failingSince ??= Date.now();
        const waited = Date.now() - failingSince;
        const patience = this.#hasConnected ? this.retryMs : Math.min(this.retryMs, FIRST_CONTACT_MS);
        if (!error.mayPass || waited >= patience) throw error.coded();
        await pause(Math.min(LONGEST_PAUSE_MS, 5 + waited / 2), signal);
      }
    }
  }

  async #attempt<T>(work: (query: Query) => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    signal?.throwIfAborted();
    // When the server stops, `pg` emits "error" for each connection, which ends a process that does not listen.
    if (!guardedPools.has(this.pool)) {
      this.pool.on?.("error", ignore);
      // A new connection can fail in the very packet that opens it, before `connect` has resolved.
      this.pool.on?.("connect", (client) => client.on?.("error", ignore));
    }
    guardedPools.add(this.pool);
    const connecting = fromDriver(async (): Promise<PostgresClient> => {
      const client = await this.pool.connect();
      client.on?.("error", ignore);
      return client;
    });
    const giveBack = (client: PostgresClient, isBroken = false): void => {
      client.release(isBroken);
      if (!isBroken) client.off?.("error", ignore);
    };
    const client = await acquire(connecting, signal, giveBack);
    this.#hasConnected = true;
    let isBroken = false;
    try {
      return await work(async <Row>(text: string, values?: unknown[]) => {
        const results = [await fromDriver(() => client.query(text, values))].flat();
        return (results.at(-1)?.rows ?? []) as Row[];
      });
    } catch (error) {
      isBroken = error instanceof DriverFailure && error.mayPass;
      // No connection goes back to the host's pool inside a transaction.
      if (!isBroken)
        isBroken = await client.query("ROLLBACK").then(
          () => false,
          () => true,
        );
      throw error;
    } finally {
      giveBack(client, isBroken);
    }
  }
}
