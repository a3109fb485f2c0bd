import { importPi } from "threadkeep/import";
import { postgresStorage } from "threadkeep/postgres";
import { expect, it } from "vitest";
import { emptyDatabases } from "../support/postgres.js";
import { contextsOf, copyOf, gist, sentBefore } from "./support.js";

const emptyDatabase = emptyDatabases();

it("imports into one agent's part of a database, over a single connection", async () => {
  const [dir, storage] = [copyOf("pi"), postgresStorage(await emptyDatabase({ max: 1 }))];
  expect(await importPi(dir, storage, { agent: "work" })).toMatchObject({ imported: 2 });
  expect(await storage.listRows()).toEqual([]);
  for (const [chat, context] of Object.entries(contextsOf("pi")))
    expect(gist(await sentBefore(storage, chat, { agent: "work" }))).toEqual(gist(context));
  expect(await importPi(dir, storage, { agent: "work" })).toMatchObject({ unchanged: 2 });
});
