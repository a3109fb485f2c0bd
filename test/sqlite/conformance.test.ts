import { storageConformance } from "threadkeep/testing";
import { describe, it } from "vitest";
import { emptySqlite, hasSqlite } from "../support/sqlite.js";

describe.runIf(hasSqlite)("SQLite", () => {
  for (const { name, run } of storageConformance(emptySqlite)) it(name, run);
});
