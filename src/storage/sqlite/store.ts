import type { AppendOptions, RowWriteOptions } from "../storage.js";
import { Database } from "./database.js";
import type { Driver } from "./driver.js";
import { fence } from "./locks.js";
import { owedPurge, owePurge, Purger } from "./purge.js";
import type { Sql } from "./sql.js";

/** Joins the three things that every write needs: a transaction, its lock and a purge. */
export class Store {
  readonly database: Database;
  readonly #purger: Purger;

  constructor(driver: Driver, retryMs: number) {
    this.database = new Database(driver, retryMs);
    this.#purger = new Purger(this.database);
  }

  /** A durable write under its lock. What it deleted is purged before it resolves. */
  async change<T>(options: (RowWriteOptions & AppendOptions) | undefined, work: (sql: Sql) => T): Promise<T> {
    const { result, owed, hasDeleted } = await this.database.write(
      (sql) => {
        fence(sql, options);
        const before = owedPurge(sql);
        const result = work(sql);
        const owed = owedPurge(sql);
        return { result, owed, hasDeleted: owed !== before };
      },
      { signal: options?.signal, isFleeting: options?.disposable },
    );
    if (owed === undefined) return result;
    await this.#purger.purge(owed).catch((error: unknown) => {
      // This write is stored, and has not failed because somebody else's purge is still owed.
      if (hasDeleted) throw error;
    });
    return result;
  }

  /** A killed writer can leave a draft, or frames in the WAL, without any deletion that would clear them. */
  async purge(): Promise<void> {
    const hasTables = await this.database.read(() => true);
    if (hasTables) await this.change(undefined, owePurge);
  }

  /** Finishes a purge that a killed process began. A connection that cannot write leaves it to another. */
  async catchUp(): Promise<void> {
    const owed = await this.database.read(owedPurge);
    if (owed !== undefined) await this.#purger.purge(owed).catch(() => {});
  }
}
