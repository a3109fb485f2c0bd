import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import {
  createSessionManager,
  memoryStorage,
  type SessionManagerOptions,
  sessionKeyFor,
  type Target,
} from "threadkeep";
import { scriptedLlm, testClock } from "threadkeep/testing";
import { expect, test } from "vitest";
import { cheapCount, textIn } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const RUNS = Number(process.env.THREADKEEP_MODEL_RUNS ?? 30);
const HOUR = 3_600_000;
const identityLinks = { ann: ["telegram:1"] };
const group = { channel: "telegram", group: "team" };
const first = { owner: "ann", chat: "first" };

/** A chat with no `person` is shared, though its row is given Ann as its owner. */
const CHATS: Array<{ target: Target; person?: string; parent?: number }> = [
  { target: first, person: "ann" },
  { target: group },
  { target: { owner: "ann", chat: "second" }, person: "ann" },
  { target: { channel: "telegram", peer: "1" }, person: "ann" },
  { target: { owner: "bob", chat: "first" }, person: "bob" },
  { target: { channel: "telegram", peer: "ann" }, person: "telegram:ann" },
  { target: { main: true } },
  { target: { ...group, thread: "7" }, parent: 1 },
  { target: { subagent: "helper", parent: group }, parent: 1 },
  { target: { subagent: "helper", parent: first }, person: "ann", parent: 0 },
];
const KEYS = CHATS.map(({ target }) => sessionKeyFor(target, { identityLinks }));

interface Fact {
  chat: number;
  id: string;
  at: number;
  /** Why it is out of reach. */
  gone?: string;
  isNoted?: boolean;
}

const weighted = { say: 8, compact: 3, ask: 3, reset: 2, pause: 1, night: 2, retract: 1, delete: 1, erase: 1 };
const step = fc.record({
  what: fc.constantFrom(...Object.entries(weighted).flatMap(([name, weight]) => Array<string>(weight).fill(name))),
  chat: fc.oneof(fc.nat(3), fc.nat(CHATS.length - 1)),
  manager: fc.nat(1),
});
const setting = fc.record({
  scope: fc.constantFrom("owner", "owner", "conversation"),
  acrossResets: fc.subarray(["daily", "idle", "manual"] as Array<"daily" | "idle" | "manual">),
  idleMinutes: fc.constantFrom(undefined, 120),
  truncateAfterCompaction: fc.boolean(),
  hostWrites: fc.boolean(),
});

const numbersIn = (text: string, word: string) =>
  Array.from(text.matchAll(new RegExp(`${word}(\\d+)x`, "g")), ([, number]) => Number(number));

test("search and recall reach what they should, and nothing else", { timeout: 60_000 + RUNS * 2000 }, async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 30, maxLength: 40 }),
    setting,
    async (steps, chosen) => {
      const { scope, acrossResets, idleMinutes, truncateAfterCompaction, hostWrites } = chosen;
      const clock = testClock();
      const facts: Fact[] = [];
      let waitedAt = 0;
      const options: SessionManagerOptions = {
        storage: memoryStorage(),
        workspace: tempDir(),
        model: { id: "test/model", contextWindow: 8000 },
        llm: scriptedLlm(() => "Goal: A good summary."),
        tokenCounter: cheapCount,
        now: clock.now,
        async memoryFlush({ key, messages, append, path = "" }) {
          const numbers = numbersIn(textIn({ messages }), "code");
          const text = numbers.map((number) => `- The parcel has memo${number}x.\n`).join("");
          if (hostWrites && key !== KEYS[6]) {
            mkdirSync(dirname(path), { recursive: true });
            appendFileSync(path, text);
          } else await append(text);
          for (const number of numbers) if (KEYS[facts[number].chat] === key) facts[number].isNoted = true;
        },
        config: {
          recall: { scope, acrossResets },
          compaction: { mode: "default", background: false, truncateAfterCompaction },
          session: { identityLinks, reset: { mode: "daily", idleMinutes, timeZone: "UTC" } },
        },
      };
      const managers = [createSessionManager(options), createSessionManager(options)];
      const end = (chat: number, why: string) => {
        for (const fact of facts) if (fact.chat === chat && (why === "erase" || !fact.gone)) fact.gone = why;
      };
      for (const sessions of managers)
        sessions.on("reset", ({ key, reason }) => {
          if (!acrossResets.includes(reason)) end(KEYS.indexOf(key), reason);
          else seen.add(`through ${reason}`);
        });

      const isOwners = (chat: number, fact: Fact) =>
        scope === "owner" && CHATS[chat].person !== undefined && CHATS[chat].person === CHATS[fact.chat].person;
      const isInReach = (chat: number, fact: Fact) => !fact.gone && (fact.chat === chat || isOwners(chat, fact));
      // A child begins with a copy of its parent, which only a retraction or an erasure takes from it.
      const mayHaveCopy = (chat: number, fact: Fact) =>
        CHATS[chat].parent === fact.chat && fact.gone !== "retract" && fact.gone !== "erase";
      const checkNoLeak = (chat: number, text: string) => {
        for (const number of [...numbersIn(text, "code"), ...numbersIn(text, "memo")]) {
          const fact = facts[number];
          const isAllowed = isInReach(chat, fact) || mayHaveCopy(chat, fact);
          expect(isAllowed, `${KEYS[chat]} got ${number} of ${KEYS[fact.chat]} (${fact.gone}): ${text}`).toBe(true);
        }
      };

      async function checkSearch(chat: number, manager: number) {
        const session = managers[manager].open(CHATS[chat].target);
        const text = (await session.search("parcel", { limit: 200, excerptLength: 2000 }))
          .map((it) => it.excerpt)
          .join();
        checkNoLeak(chat, text);
        for (const [number, fact] of facts.entries()) {
          if (fact.gone) seen.add(`not after ${fact.gone}`);
          // Another chat that has expired meanwhile is behind its wall already.
          const mayBeDue = fact.chat !== chat && fact.at < waitedAt && acrossResets.length < 3;
          if (isInReach(chat, fact) && !mayBeDue) {
            expect(text, KEYS[chat]).toContain(`code${number}x`);
            if (fact.isNoted) expect(text, KEYS[chat]).toContain(`memo${number}x`);
            expect((await session.recall(fact.id)).text).toContain(`code${number}x`);
            seen.add(`${fact.chat === chat ? "own" : "owner's"} ${fact.isNoted ? "note" : "message"}`);
          } else if (!isInReach(chat, fact) && !mayHaveCopy(chat, fact))
            await expect(session.recall(fact.id)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
        }
      }

      for (const { what, chat, manager } of steps) {
        const sessions = managers[manager];
        const { target, person } = CHATS[chat];
        const session = sessions.open(target);
        clock.advance(1000);
        if (what === "say" || what === "ask") {
          const llm = scriptedLlm(() => "OK.");
          const number = facts.length;
          const input = what === "say" ? `The parcel has code${number}x.` : "What did I tell you about the parcel?";
          await sessions.turn(target, input, (turn) => turn.step(llm));
          if (!person) await session.update({ owner: "ann" });
          const { id } = (await session.messages({ limit: 2 }))[0];
          if (what === "say") facts.push({ chat, id, at: clock.now() });
          checkNoLeak(chat, textIn(...llm.requests));
          if (
            numbersIn(textIn(...llm.requests), "code").some(
              (it) => isOwners(chat, facts[it]) && facts[it].chat !== chat,
            )
          )
            seen.add("unasked");
        } else if (what === "compact") await session.compact();
        else if (what === "reset") await sessions.reset(target);
        else if (what === "pause" || what === "night") {
          clock.advance((what === "pause" ? 3 : 24) * HOUR);
          waitedAt = clock.now();
        } else if (what === "retract") {
          const fact = facts.find((it) => it.chat === chat && !it.gone);
          if (fact) {
            fact.gone = what;
            await session.retract(fact.id);
          }
        } else if (what === "delete") {
          await sessions.delete(target);
          end(chat, what);
        } else {
          await sessions.erase(target);
          for (const [other, { parent }] of CHATS.entries()) if (other === chat || parent === chat) end(other, what);
        }
        await sessions.settle();
        await checkSearch(chat, 1 - manager);
      }
      for (const chat of CHATS.keys()) await checkSearch(chat, chat % 2);
      await Promise.all(managers.map((sessions) => sessions.close()));
    },
  );
  const seed = Number(process.env.THREADKEEP_MODEL_SEED ?? 1);
  await fc.assert(property, { seed, numRuns: RUNS, unbiased: true, endOnFailure: true });
  const wanted = [
    ...["own message", "own note", "owner's message", "owner's note", "unasked"],
    ...["daily", "idle", "manual"].flatMap((reason) => [`through ${reason}`, `not after ${reason}`]),
    ...["retract", "delete", "erase"].map((how) => `not after ${how}`),
  ];
  expect(wanted.filter((what) => !seen.has(what))).toEqual([]);
});
