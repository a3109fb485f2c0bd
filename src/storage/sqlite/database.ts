import { yieldToLoop } from "../../shared/platform/event-loop.js";
import { pause, pollDelay } from "../pause.js";
import type { Driver } from "./driver.js";
import { migrate, SCHEMA_VERSION, versionOf } from "./schema.js";
import { DriverFailure, Sql } from "./sql.js";

const LONGEST_RUN_MS = 10;

type Work<T> = (sql: Sql) => T;

interface WriteManner {
  signal?: AbortSignal;
  /** The write means nothing after a power cut, so it need not wait for the disk. */
  isFleeting?: boolean;
}

/** Transactions on the host's connection. Each is synchronous, so none is open while other code runs. */
export class Database {
  readonly #sql: Sql;
  #hasTables = false;
  #isSetUp = false;
  #restedAt = performance.now();

  constructor(
    private readonly driver: Driver,
    private readonly retryMs: number,
  ) {
    this.#sql = new Sql(driver);
  }

  /** Gives `undefined` while there are no tables. */
  async read<T>(work: Work<T>, signal?: AbortSignal): Promise<T | undefined> {
    const found = await this.use(
      (sql) =>
        this.driver.transaction("read", () => {
          const version = this.#version();
          return { version, result: version === SCHEMA_VERSION ? work(sql) : undefined };
        }),
      signal,
    );
    return found.version === 0 || found.version === SCHEMA_VERSION ? found.result : this.write(work, { signal });
  }

  write<T>(work: Work<T>, { signal, isFleeting }: WriteManner = {}): Promise<T> {
    return this.use((sql) => {
      if (!this.#isSetUp) {
        // A database of a newer release is refused before anything about it changes.
        this.#version();
        this.driver.setUp();
        this.#isSetUp = true;
      }
      return this.driver.transaction(isFleeting ? "fleeting" : "durable", () => {
        const version = this.#version();
        if (version < SCHEMA_VERSION) migrate(sql, version);
        return work(sql);
      });
    }, signal);
  }

  /** Runs `work` outside a transaction, and again for as long as the database is busy. */
  async use<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    // Awaiting a synchronous driver lets no timer or socket in, so a long job would starve them.
    if (performance.now() - this.#restedAt > LONGEST_RUN_MS) {
      await yieldToLoop();
      this.#restedAt = performance.now();
    }
    for (const startedAt = performance.now(); ; ) {
      signal?.throwIfAborted();
      try {
        return this.driver.withoutBlocking(() => work(this.#sql));
      } catch (error) {
        if (!(error instanceof DriverFailure)) throw error;
        const waited = performance.now() - startedAt;
        if (!error.isBusy || waited >= this.retryMs) throw error.coded();
        // At random, so that two processes do not keep meeting.
        await pause(pollDelay(waited) * Math.random(), signal);
      }
    }
  }

  forget(): void {
    this.driver.forget();
    this.#hasTables = false;
    this.#isSetUp = false;
  }

  /** Every transaction asks, since another process may have been upgraded. */
  #version(): number {
    const version = versionOf(this.#sql, this.#hasTables);
    this.#hasTables = version > 0;
    return version;
  }
}
