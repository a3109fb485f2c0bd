import { memoByIdentity } from "../../shared/memo.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import type { Driver, Value } from "./driver.js";
import { fromDriver } from "./sql.js";

/** `ctx.storage` of a Cloudflare Durable Object that is backed by SQLite. */
export interface DurableObjectSqlite {
  sql: { exec(query: string, ...values: unknown[]): { toArray(): Record<string, unknown>[] } };
  transactionSync<T>(work: () => T): T;
}

/** An object gets a new `sql` each time that it is started. */
const instanceOf = memoByIdentity((_: DurableObjectSqlite["sql"]): string => randomUUID());

const toBound = (value: Value): unknown => (value instanceof Uint8Array ? value.slice().buffer : value);

function withBytes(row: Record<string, unknown>): Record<string, unknown> {
  for (const [column, value] of Object.entries(row))
    if (value instanceof ArrayBuffer) row[column] = new Uint8Array(value);
  return row;
}

/** Cloudflare allows no `BEGIN` and none of our pragmas. It sees to the WAL, and holds a response until its writes are safe. */
export function durableObjectDriver(storage: DurableObjectSqlite): Driver {
  const { sql } = storage;
  const all: Driver["all"] = (text, values) =>
    fromDriver(() => sql.exec(text, ...values.map(toBound)).toArray()).map(withBytes);
  return {
    all,
    run: all,
    exec: (script) => all(script, []),
    transaction: (_, work) => storage.transactionSync(work),
    withoutBlocking: (work) => work(),
    setUp() {},
    emptyWal: () => true,
    forget() {},
    signature: () => instanceOf(sql),
    // Only one instance of an object runs at a time.
    hasEnded: (signed) => signed !== instanceOf(sql),
  };
}
