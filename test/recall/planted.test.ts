import { expect, test } from "vitest";
import { harness } from "../support/harness.js";
import { corpus, planted, seeded } from "./facts.js";

test.each([1, 2])("after 20 compactions, 200 facts are found and recalled exactly (seed %i)", async (seed) => {
  const { session, storage } = harness({ window: 32_000, compaction: { truncateAfterCompaction: true } });
  const random = seeded(seed);
  const facts = [];
  for (const [index, fact] of corpus(seed).entries()) {
    const { messages, stored } = planted(fact.text, random(3));
    await session.append({ role: "user", content: fact.chatter });
    facts.push({ ...fact, stored, id: (await session.append(messages)).at(-1) ?? "" });
    if (index % 36 === 35) expect((await session.compact()).compacted).toBe(true);
  }
  expect((await session.status()).compactionCount).toBe(20);
  expect((await storage.listLogs()).filter(({ name }) => name.endsWith(".jsonl"))).toHaveLength(21);

  const sought = facts.filter((_, index) => index % 18 < 5);
  expect(sought).toHaveLength(200);
  expect(new Set(sought.map(({ language }) => language)).size).toBe(3);
  const missed = [];
  for (const { id, query, stored } of sought) {
    if (!(await session.search(query, { limit: 3 })).some((hit) => hit.id === id)) missed.push(query);
    expect((await session.recall(id.slice(0, 8))).text).toBe(stored);
  }
  console.info(`In the top three: ${200 - missed.length} of 200`, missed);
  expect(missed.length).toBeLessThanOrEqual(4);
});
