import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { Driver, Value } from "./driver.js";

/** Another connection is writing, or the host has a transaction open on this one. The drivers share only the words. */
const BUSY = /is locked|locking protocol|(within|inside) a transaction/;

/** What the driver threw, kept apart from what a host's callback throws. */
export class DriverFailure extends Error {
  readonly isBusy: boolean;

  constructor(cause: unknown) {
    super(messageOf(cause), { cause });
    this.isBusy = BUSY.test(this.message);
  }

  coded(): ThreadkeepError {
    const advice = this.isBusy
      ? "End the transaction that is open on it, and try again."
      : "Check that the database is open, that its file and folder can be written, and that the disk has room.";
    return new ThreadkeepError("STORAGE_FAILED", `Cannot use SQLite: ${this.message}. ${advice}`, {
      cause: this.cause,
    });
  }
}

export function fromDriver<T>(call: () => T): T {
  try {
    return call();
  } catch (cause) {
    throw new DriverFailure(cause);
  }
}

/** Runs statements. */
export class Sql {
  constructor(readonly driver: Driver) {}

  exec(script: string): void {
    this.driver.exec(script);
  }

  run(text: string, ...values: Value[]): void {
    this.driver.run(text, values);
  }

  all<Row>(text: string, ...values: Value[]): Row[] {
    return this.driver.all(text, values) as Row[];
  }

  get<Row>(text: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(text, ...values)[0];
  }

  /** For a statement that always gives a row. */
  one<Row>(text: string, ...values: Value[]): Row {
    return this.get(text, ...values) as Row;
  }
}
