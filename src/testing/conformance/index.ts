import type { Storage } from "../../storage/storage.js";
import { lockChecks } from "./locks.js";
import { logChecks } from "./logs.js";
import { queryChecks } from "./queries.js";
import { rowChecks } from "./rows.js";
import { sessionChecks } from "./sessions.js";
import { shortcutChecks } from "./shortcuts.js";

/** A new, empty store, made for one check. */
export interface StorageFixture {
  /** Each call gives another storage on the same data, as a second process would have. */
  open(): Storage | Promise<Storage>;
  dispose?(): void | Promise<void>;
}

/** One check of the storage contract, to run as one test. */
export interface ConformanceCheck {
  name: string;
  /** Rejects if the storage breaks the contract. */
  run(): Promise<void>;
}

/** The contract of `Storage` as a list of checks, to hand to any test runner. */
export function storageConformance(create: () => StorageFixture | Promise<StorageFixture>): ConformanceCheck[] {
  const checks = { ...rowChecks, ...logChecks, ...queryChecks, ...lockChecks, ...shortcutChecks, ...sessionChecks };
  return Object.entries(checks).map(([name, check]) => ({
    name,
    async run() {
      const fixture = await create();
      try {
        const [one, other] = [await fixture.open(), await fixture.open()];
        await check(one, other).finally(() => Promise.all([one.close(), other.close()]));
      } finally {
        await fixture.dispose?.();
      }
    },
  }));
}
