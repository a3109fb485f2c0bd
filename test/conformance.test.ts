import { fileStorage, memoryFileSystem, memoryStorage, type Storage } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { type StorageFixture, storageConformance } from "threadkeep/testing";
import { describe, expect, it } from "vitest";
import { emptyDatabases, hasServer } from "./support/postgres.js";
import { tempDir } from "./support/temp-dir.js";

const emptyDatabase = emptyDatabases();

const fixtures: Record<string, () => StorageFixture | Promise<StorageFixture>> = {
  files() {
    const dir = tempDir();
    return { open: () => fileStorage({ dir }) };
  },
  memory() {
    const storage = memoryStorage();
    return { open: () => storage };
  },
  async [hasServer ? "PostgreSQL" : "PGlite"]() {
    const pool = await emptyDatabase();
    return { open: () => postgresStorage(pool) };
  },
};

describe.each(Object.keys(fixtures))("%s", (kind) => {
  for (const { name, run } of storageConformance(fixtures[kind])) it(name, run);
});

const faults: Array<[fault: string, caughtBy: string, breakIt: (sound: Storage) => Partial<Storage>]> = [
  [
    "reads a row outside its lock",
    "concurrent updates",
    (sound) => ({
      async updateRow(key, change) {
        const row = change(await sound.getRow(key));
        return sound.updateRow(key, () => row);
      },
    }),
  ],
  [
    "loses lone surrogates in keys",
    "any text round-trips",
    (sound) => ({ updateRow: (key, change) => sound.updateRow(key.toWellFormed(), change) }),
  ],
  ["does not fence appends", "a stale lock", (sound) => ({ appendLog: (name, lines) => sound.appendLog(name, lines) })],
  ["does not lock", "waiters get the lock", () => ({ lock: async () => ({ release: async () => {} }) })],
  [
    "ignores where to read back from",
    "a long log",
    (sound) => ({ readLogBackward: (name) => sound.readLogBackward(name) }),
  ],
  [
    "replaces a log in place",
    "a log is replaced all at once",
    (sound) => ({
      async writeLog(name, lines) {
        let info = await sound.writeLog(name, []);
        for await (const line of lines) info = await sound.appendLog(name, [line]);
        return info;
      },
    }),
  ],
];

it.each(faults)("the suite fails a storage that %s", async (_fault, caughtBy, breakIt) => {
  const fs = memoryFileSystem();
  const open = () => {
    const sound = fileStorage({ dir: "/broken", fs });
    return { ...sound, ...breakIt(sound) };
  };
  const [check] = storageConformance(() => ({ open })).filter(({ name }) => name.startsWith(caughtBy));
  await expect(check.run()).rejects.toMatchObject({ code: "ERR_ASSERTION" });
});
