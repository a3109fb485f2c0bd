import fc from "fast-check";
import { copySessions, memoryStorage, type Session, type Storage } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { describe, expect, test, vi } from "vitest";
import { allTextsOf } from "../../src/storage/texts-of.js";
import { type HarnessOptions, harness, textIn } from "../support/harness.js";
import { emptyDatabases } from "../support/postgres.js";
import { emptySqlite, hasSqlite } from "../support/sqlite.js";

const CHAT = { channel: "telegram", peer: "7" };
const DAY = 86_400_000;
const tell = async (session: Session, content: string) => (await session.append({ role: "user", content }))[0];
const found = async (session: Session, query: string) =>
  (await session.search(query, { limit: 100 })).map(({ excerpt }) => excerpt).sort();
/** Letters only, since the parts of an identifier match too. */
const word = (label: string, number: number) => `${label}${number}`.replace(/\d/g, (digit) => "bcfhjkmnpq"[+digit]);
/** Enough text for the index to be stored. */
const bulk = (label: string, length = 100) =>
  Array.from({ length }, (_, at) => ({
    role: "assistant" as const,
    content: Array.from({ length: 80 }, (_, more) => word(label, 10_000 + at * 80 + more)).join(" "),
  }));
const indexLogs = async (storage: Storage) =>
  (await storage.listLogs()).map(({ name }) => name).filter((name) => name.endsWith(".index"));

function chat(options: HarnessOptions = {}, days = 0) {
  const kit = harness({ window: 1_000_000, ...options });
  kit.clock.advance(days * DAY);
  const say = (text: string) => kit.sessions.turn(CHAT, text, async (one) => void (await one.step(kit.provider)));
  const nextDay = async (text = "Hello") => {
    kit.clock.advance(DAY);
    await say(text);
  };
  return { ...kit, session: kit.sessions.open(CHAT), say, nextDay };
}

/** Yesterday's chat, with a stored index. */
async function indexed(options: HarnessOptions = {}) {
  const kit = chat(options);
  await kit.say("The locker code is plum");
  await kit.session.append(bulk("a"));
  await kit.nextDay();
  expect(await found(kit.session, "plum")).toEqual(["The locker code is plum"]);
  expect(await indexLogs(kit.storage)).toHaveLength(2);
  return kit;
}

describe("reach", () => {
  test("goes through daily resets, and stops at a manual one with all that lies behind it", async () => {
    const { session, sessions, say, nextDay, storage } = chat();
    await say("plum one");
    await nextDay("plum two");
    const [{ id }] = await session.search("one");
    expect((await session.recall(id.slice(0, 8))).text).toBe("plum one");
    await sessions.reset(CHAT);
    await say("plum three");
    await nextDay("plum four");
    expect(await found(session, "plum")).toEqual(["plum four", "plum three"]);
    await expect(session.recall(id)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    expect(await indexLogs(storage)).toEqual([]);
  });

  test("follows a change of the setting, whatever is stored", async () => {
    const { storage } = await indexed();
    const { session } = chat({ storage, config: { recall: { acrossResets: [] } } }, 1);
    expect(await found(session, "plum")).toEqual([]);
  });

  test.each([
    [["daily"], 0],
    [["daily", "idle", "manual"], 1],
  ] as const)("through a reset of no stated kind, with %j, finds %i", async (across, hits) => {
    const { session, storage, say, nextDay } = chat({ config: { recall: { acrossResets: [...across] } } });
    await say("plum");
    await nextDay();
    const [{ name }] = (await storage.listLogs()).filter((log) => log.name.endsWith(".jsonl"));
    const lines = await allTextsOf(storage, name);
    await storage.writeLog(name, [lines[0].replace(',"resetReason":"daily"', ""), ...lines.slice(1)]);
    expect(await found(session, "plum")).toHaveLength(hits);
  });

  test("leaves out a silent heartbeat, even if it was searched while it ran", async () => {
    const { session, sessions, say } = chat();
    await say("plum one");
    await sessions.turn({ ...CHAT, heartbeat: true }, "Check the plum tree", async (own) => {
      await own.search("plum");
      await own.append({ role: "assistant", content: "HEARTBEAT_OK" });
    });
    expect(await found(session, "plum")).toEqual(["plum one"]);
  });

  test("is the same with an index that is kept up as with a list of what was said", async () => {
    const action = fc.constantFrom("say", "say", "bulk", "day", "compact", "branch", "retract", "reset", "restart");
    const actions = fc.array(fc.tuple(action, fc.nat(), fc.boolean()), { minLength: 8, maxLength: 20 });
    const property = fc.asyncProperty(actions, fc.boolean(), async (steps, truncateAfterCompaction) => {
      const options = { storage: memoryStorage(), compaction: { truncateAfterCompaction, keepRecentTokens: 20 } };
      let [kit, days] = [chat(options), 0];
      let said: Array<{ id: string; text: string; day: number }> = [];
      await kit.say("Hello");
      for (const [at, [step, pick, looks]] of steps.entries()) {
        const { session } = kit;
        const one = said[pick % said.length];
        if (step === "say") said.push({ id: await tell(session, `plum ${at}`), text: `plum ${at}`, day: days });
        if (step === "bulk") await session.append(bulk(`b${at}`));
        if (step === "compact") await session.compact();
        if (step === "day" && ++days) await kit.nextDay();
        if (step === "branch" && one?.day === days) {
          await session.branch(one.id);
          said = said.slice(0, said.indexOf(one) + 1);
        }
        if (step === "retract" && one) {
          await session.retract(one.id);
          said = said.filter((other) => other !== one);
        }
        if (step === "reset") {
          await kit.sessions.reset(CHAT);
          said = [];
        }
        if (step === "restart") {
          await kit.sessions.close();
          kit = chat(options, days);
        }
        if (looks || at === steps.length - 1)
          expect(await found(kit.session, "plum")).toEqual(said.map(({ text }) => text).sort());
      }
    });
    await fc.assert(property, { seed: 15, numRuns: 25 });
  });
});

describe("the stored index", () => {
  const emptyDatabase = emptyDatabases();
  const storages: Record<string, () => Promise<Storage>> = {
    memory: async () => memoryStorage(),
    PostgreSQL: async () => postgresStorage(await emptyDatabase()),
    ...(hasSqlite && { SQLite: async () => emptySqlite().open() }),
  };

  test.each(Object.keys(storages))("in %s is extended and merged, and serves a new process", async (name) => {
    const { storage, session, sessions, nextDay } = await indexed({ storage: await storages[name]() });
    for (const label of "bcde") {
      await session.append(bulk(label));
      await nextDay();
      expect(await found(session, word(label, 10_007))).toHaveLength(1);
    }
    expect((await indexLogs(storage)).length).toBeLessThan(5);
    await sessions.close();
    const later = chat({ storage }, 5);
    const reads = vi.spyOn(later.storage, "readLogBackward");
    await later.say("What is the locker code?");
    expect(textIn(...later.sent)).toContain("plum");
    expect(new Set(reads.mock.calls.map(([log]) => log).filter((log) => log.includes(".reset."))).size).toBe(1);
    for (const label of "abcde") expect(await found(later.session, word(label, 17_999))).toHaveLength(1);
  });

  test("needs no reading in a later turn that finds nothing", async () => {
    const { storage, say } = await indexed();
    const calls = (["readLog", "readLogBackward", "findLogs", "writeLog"] as const).map((name) =>
      vi.spyOn(storage, name),
    );
    await say("Where are the zebras?");
    expect(calls.flatMap(({ mock }) => mock.calls as unknown[])).toEqual([]);
  });

  test.each([0, 1, 2, 3])("is made again if line %i of its logs is damaged", async (line) => {
    for (const which of [0, 1]) {
      const { storage } = await indexed();
      const name = (await indexLogs(storage)).sort((a, b) => a.length - b.length)[which];
      const spoil = (text: string) => text.slice(0, 5) + [...text.slice(5, 25)].reverse().join("") + text.slice(25);
      const lines = await allTextsOf(storage, name);
      await storage.writeLog(
        name,
        lines.map((text, at) => (at === line || (line === 3 && at > 1) ? spoil(text) : text)),
      );
      expect(await found(chat({ storage }, 1).session, "plum")).toEqual(["The locker code is plum"]);
    }
  });

  test("never serves what was edited out of an archive", async () => {
    const { storage, say, sent, session } = await indexed();
    const [{ name }] = (await storage.listLogs()).filter((log) => log.name.includes(".reset."));
    await storage.writeLog(
      name,
      (await allTextsOf(storage, name)).map((line) => line.replace("plum", "pear")),
    );
    await say("What is the locker code?");
    expect(textIn(...sent.slice(-1))).not.toContain("plum");
    expect(await found(session, "pear")).toEqual(["The locker code is pear"]);
  });

  test("may be replaced by another process", async () => {
    const first = await indexed();
    const second = chat({ storage: first.storage }, 1);
    for (const [at, label] of [..."bcdefg"].entries()) {
      const { session } = at % 3 === 0 ? first : second;
      await session.append(bulk(label));
      expect(await found(session, `${word("a", 10_007)} ${word(label, 10_007)}`)).toHaveLength(2);
    }
    expect(await found(first.session, [..."adg"].map((label) => word(label, 10_070)).join(" "))).toHaveLength(3);
  });

  test("is built in the background if a turn finds a large gap, until the manager is closed", async () => {
    const first = chat({ config: { recall: { auto: false } } });
    await first.say("The locker code is plum");
    await first.session.append(bulk("a", 1500));
    await first.nextDay();
    const { storage } = first;
    const closed = chat({ storage }, 1);
    await closed.say("What is the locker code?");
    await closed.sessions.close();
    expect(await indexLogs(storage)).toEqual([]);
    const { say, sent, sessions } = chat({ storage }, 1);
    await say("What is the locker code?");
    await vi.waitFor(async () => expect(await indexLogs(storage)).toHaveLength(2), { timeout: 20_000 });
    await sessions.settle();
    await say("Which code was it, for the locker?");
    expect(textIn(...sent.slice(-1))).toContain("plum");
  });

  test.each(["delete", "erase"] as const)("goes with %s, even while it is being extended", async (end) => {
    const { storage, session, sessions } = await indexed();
    await session.append(bulk("b"));
    const other = chat({ storage }, 1);
    const { lock } = storage;
    const locking = vi.spyOn(storage, "lock").mockImplementationOnce(async (...given) => {
      await sessions[end](CHAT);
      return lock.apply(storage, given);
    });
    await other.session.search("plum");
    expect(locking.mock.calls[0][0]).toMatch(/^index:/);
    expect(await indexLogs(storage)).toEqual([]);
  });

  test("is not stored for the first time after an erasure", async () => {
    const { storage, session, sessions } = chat();
    await session.append(bulk("a"));
    const { lock } = storage;
    vi.spyOn(storage, "lock").mockImplementationOnce(async (...given) => {
      await sessions.erase(CHAT);
      return lock.apply(storage, given);
    });
    expect(await found(chat({ storage }).session, word("a", 10_007))).toEqual([]);
    expect(await indexLogs(storage)).toEqual([]);
  });

  test("is extended after a compaction, without a look-up", async () => {
    const { storage, session } = chat();
    await session.append([{ role: "user", content: "Hello" }, ...bulk("a")]);
    await session.compact();
    await vi.waitFor(async () => expect(await indexLogs(storage)).toHaveLength(2), { timeout: 20_000 });
  });

  test("goes with an archive that retention deletes", async () => {
    const config = { session: { maintenance: { resetArchiveRetention: "2d" } } };
    const { storage, session, sessions, clock } = await indexed({ config });
    clock.advance(3 * DAY);
    await sessions.cleanup();
    expect(await indexLogs(storage)).toEqual([]);
    expect(await found(session, "plum")).toEqual([]);
  });

  test("loses only the archives that retention deletes, and goes on serving turns", async () => {
    const config = { session: { maintenance: { resetArchiveRetention: "76h" } } };
    const { storage, session, sessions, clock, say, nextDay, sent } = await indexed({ config });
    for (const label of "bcd") {
      await say(`The ${word(label, 1)} drawer holds ${word(label, 2)}`);
      await session.append(bulk(label, label === "c" ? 1500 : 100));
      await nextDay();
      await session.search("drawer");
    }
    // The last turn's own maintenance would otherwise race the clean-up for the archive.
    await sessions.settle();
    clock.advance(DAY / 4);
    const { deletedFiles } = await sessions.cleanup();
    expect(deletedFiles.filter(({ name }) => name.includes(".reset."))).toHaveLength(1);
    const later = chat({ storage }, 4.25);
    const writes = vi.spyOn(storage, "writeLog");
    await later.say(`What does the ${word("b", 1)} drawer hold?`);
    expect(textIn(...later.sent)).toContain(word("b", 2));
    expect(await found(later.session, `plum ${word("a", 10_007)}`)).toEqual([]);
    for (const label of "bcd")
      expect((await found(later.session, word(label, 17_999)))[0]).toContain(word(label, 17_999));
    await say(`What was in the ${word("c", 1)} drawer, or the locker?`);
    expect(textIn(...sent.slice(-1))).toContain(word("c", 2));
    expect(writes.mock.calls.filter(([name]) => name.endsWith(".index"))).toEqual([]);
  });

  test("is neither exported nor copied", async () => {
    const { storage, sessions } = await indexed();
    for await (const part of sessions.export(CHAT)) expect(part).not.toContain("recallIndex");
    const copy = memoryStorage();
    await copySessions(storage, copy);
    expect(await indexLogs(copy)).toEqual([]);
    expect(await found(chat({ storage: copy }, 1).session, "plum")).toHaveLength(1);
  });
});
