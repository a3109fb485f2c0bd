export type Value = string | number | Uint8Array | null;

/** Who holds a lock or writes a draft. */
export interface Liveness {
  /** This process or thread, as the tables name it. */
  signature(): string;
  /** Whether the signer has ended. Silence decides only where the system cannot say. */
  hasEnded(signed: string, isSilent: boolean): boolean;
}

/** A `fleeting` write means nothing after a power cut, so it need not wait for the disk. */
export type TransactionKind = "read" | "fleeting" | "durable";

/** All that differs between a connection to a file and a Durable Object. Its own failures are `DriverFailure`s. */
export interface Driver extends Liveness {
  exec(script: string): void;
  run(text: string, values: Value[]): void;
  all(text: string, values: Value[]): Record<string, unknown>[];
  transaction<T>(kind: TransactionKind, work: () => T): T;
  /** Makes `work` fail, rather than sleep, if the database is busy. */
  withoutBlocking<T>(work: () => T): T;
  /** Comes before the first write. */
  setUp(): void;
  /** Gives false if a reader is in the way. */
  emptyWal(): boolean;
  /** Drops what would not outlive a database that is closed and opened again. */
  forget(): void;
}
