import { randomUUID } from "../../shared/platform/crypto.js";
import type { Connections, Query } from "./connections.js";
import { migrate } from "./migrate.js";

const SWEEP_EVERY_MS = 60_000;
/** Receipts outlast the longest retry. The other two are what killed workers leave behind. */
const SWEEP = `
  DELETE FROM threadkeep_receipts WHERE id IN (
    SELECT id FROM threadkeep_receipts WHERE written_at < now() - interval '1 hour' LIMIT 100000 FOR UPDATE SKIP LOCKED);
  DELETE FROM threadkeep_logs WHERE name IS NULL AND modified_at < now() - interval '1 day';
  DELETE FROM threadkeep_locks WHERE seen_at < now() - interval '1 day' - lease`;
const SETTLE = "SELECT 1 WHERE threadkeep_settle()";

/** Our tables, which the first write makes. */
export class Database {
  #hasTables = false;
  #sweptAt = -Infinity;

  constructor(private readonly connections: Connections) {}

  /** Finds nothing while there are no tables. */
  read<Row>(text: string, values: unknown[]): Promise<Row[]> {
    return this.connections.use(async (query) => ((await this.#prepare(query, false)) ? query<Row>(text, values) : []));
  }

  /** `work` must be safe to repeat. */
  change<T>(work: (query: Query) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.connections.use(async (query) => {
      await this.#prepare(query, true);
      this.#sweepIfDue();
      return work(query);
    }, signal);
  }

  /**
   * Calls one of our SQL functions at most once, however often it is sent, and only while `token` holds its lock.
   * The check, the write and its receipt are one statement.
   */
  async writeOnce<Result>(token: string | null, name: string, values: unknown[]): Promise<Result> {
    const call = `${name}(${values.map((_, index) => `$${index + 3}`).join(", ")})`;
    const text = `SELECT coalesce(threadkeep_begin($1, $2), threadkeep_finish($1, ${call})) AS result`;
    const all = [randomUUID(), token, ...values];
    const [row] = await this.change((query) => query<{ result: string }>(text, all));
    return JSON.parse(row?.result ?? "null");
  }

  async close(): Promise<void> {
    await this.connections.settle();
    this.#hasTables = false;
  }

  async #prepare(query: Query, mayCreate: boolean): Promise<boolean> {
    if (!this.#hasTables && (await migrate(query, mayCreate))) this.#hasTables = true;
    return this.#hasTables;
  }

  #sweepIfDue(): void {
    if (performance.now() - this.#sweptAt < SWEEP_EVERY_MS) return;
    this.#sweptAt = performance.now();
    // What one sweep misses, the next one finds.
    this.#sweep().catch(() => {});
  }

  async #sweep(): Promise<void> {
    let more = await this.connections.use((query) => query(`${SWEEP}; ${SETTLE}`));
    while (more.length > 0 && this.#hasTables) more = await this.connections.use((query) => query(SETTLE));
  }
}
