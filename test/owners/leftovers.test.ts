import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { postgresStorage } from "threadkeep/postgres";
import { expect, test } from "vitest";
import { cli } from "../cli/support.js";
import { emptyDatabases, sql } from "../support/postgres.js";
import { tempDir } from "../support/temp-dir.js";
import { gate, manager, user } from "../turns/support.js";

const WORD = "zebrafish";
const DAMAGE: Record<string, (text: string) => string> = {
  "cut short": (text) => text.slice(0, -20),
  "on one line": (text) => JSON.stringify(JSON.parse(text)).slice(0, -20),
  "with the start of a row lost": (text) => text.replace(/"agent:[^"]*zebrafish[^}]*?"sessionId"/, "\0\0\0"),
};

test.each(Object.entries(DAMAGE))("doctor's copy of a store %s is erased from", async (_, damage) => {
  const dir = tempDir();
  const before = manager({ dir });
  for (const owner of ["bob", WORD, "cy"]) {
    await before.open({ owner, chat: 1 }).append(user("hello"));
    await before.open({ owner, chat: 1 }).update({ label: `label of ${owner}` });
  }
  const journal = readFileSync(join(dir, "sessions.json.journal"));
  await before.close();
  const store = join(dir, "sessions.json");
  writeFileSync(store, damage(readFileSync(store, "utf8")));
  writeFileSync(`${store}.journal`, journal);
  await cli(["doctor", "--store", dir, "--fix"]);
  const copies = () =>
    readdirSync(dir).flatMap((name) => (name.includes(".damaged.") ? readFileSync(join(dir, name), "utf8") : []));
  expect(copies()).toEqual([expect.stringContaining(WORD), expect.stringContaining(WORD)]);

  await manager({ dir }).erase({ owner: WORD });
  expect(copies().join()).not.toContain(WORD);
  expect(copies()[0]).toContain("label of bob");
  for (const copy of copies()) expect(copy).toContain("cy");
});

const emptyDatabase = emptyDatabases();

test("on PostgreSQL an erasure removes the parts of a silent writer, and spares one whose lock is alive", async () => {
  const pool = await emptyDatabase();
  const storage = postgresStorage(pool, { leaseMs: 1000 });
  const [resume, silent, alive] = [gate(), gate(), gate()];
  async function* lines(word: string, onStored: () => void) {
    yield word.repeat(300_000);
    onStored();
    await resume.opened;
  }
  const lock = await storage.lock("other", { acquireTimeoutMs: 1000, staleMs: 60_000 });
  const writes = Promise.allSettled([
    storage.writeLog("silent.jsonl", lines(WORD, silent.open)),
    storage.writeLog("alive.jsonl", lines("other", alive.open), { lock }),
  ]);
  await Promise.all([silent.opened, alive.opened]);
  await manager({ storage }).erase({ owner: "ann" });
  expect(await sql(pool, "SELECT left(line, 5) AS start FROM threadkeep_lines")).toEqual([{ start: "other" }]);
  resume.open();
  expect((await writes).map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
  await lock.release();
});
