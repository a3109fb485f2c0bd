import { type LlmRequest, memoryStorage } from "threadkeep";
import { expect, test } from "vitest";
import { exchanges, filler, type HarnessOptions, harness, labelsIn, textIn } from "../support/harness.js";

const kitWith = (options: HarnessOptions = {}) =>
  harness({
    summarise: (request: LlmRequest) => `It covers ${labelsIn(request).join(" ")};`,
    ...options,
    compaction: { background: true, ...options.compaction },
  });

/** A conversation under the threshold, with a summary waiting. */
async function prepared(options?: HarnessOptions) {
  const kit = kitWith(options);
  const ids = await kit.session.append(exchanges(10, 250));
  const talk = async (tokens: number) => {
    await kit.say(filler(tokens));
    await kit.sessions.settle();
  };
  await talk(5);
  expect(kit.summariser.requests).toHaveLength(1);
  return { ...kit, ids, talk };
}

test("a prepared summary changes and announces nothing until the threshold", async () => {
  const { talk, events, session, sent, summariser, eventsNamed } = await prepared();
  await talk(300);
  expect(events).toEqual([]);
  expect(sent[1].messages.slice(0, sent[0].messages.length)).toEqual(sent[0].messages);
  await talk(700);
  const [{ tokensBefore }] = eventsNamed("after_compaction");
  expect(tokensBefore).toBeGreaterThan((await session.status()).threshold);
  expect(events.map(({ name }) => name)).toEqual(["before_compaction", "after_compaction"]);
  expect(summariser.requests).toHaveLength(1);
});

test.each([false, true])("a manager for each turn pays what one would (successors: %s)", async (truncate) => {
  const run = async (isKept: boolean) => {
    const options = { storage: memoryStorage(), compaction: { truncateAfterCompaction: truncate } };
    const kits = [kitWith(options)];
    for (let turn = 0; turn < 60; turn++) {
      const { say, sessions } = kits[kits.length - 1];
      await say(filler(200, turn));
      await (isKept ? sessions.settle() : sessions.close());
      if (!isKept) kits.push(kitWith(options));
    }
    const calls = kits.flatMap(({ summariser }) => summariser.requests).length;
    return { calls, compactions: kits.flatMap((kit) => kit.eventsNamed("after_compaction")).length };
  };
  const { calls, compactions } = await run(false);
  expect({ calls, compactions }).toEqual(await run(true));
  expect(compactions).toBeGreaterThan(1);
  expect(calls).toBeLessThanOrEqual(compactions + 1);
});

test("a request that would not fit uses it, with no call", async () => {
  const { say, sent, summariser } = await prepared();
  await say(filler(2200));
  expect(textIn(sent[1])).toContain("It covers q0");
  expect(labelsIn(...summariser.requests).filter((label) => label === "q0")).toHaveLength(1);
});

test("a manual compaction builds on it, unless it has a focus", async () => {
  for (const instructions of [undefined, "Mind the dates."]) {
    let calls = 0;
    const { session, summariser } = await prepared({ summarise: () => (calls++ === 0 ? "EARLY" : "Later.") });
    await session.compact({ instructions });
    const later = summariser.requests.slice(1);
    expect(labelsIn(...later).includes("q0")).toBe(Boolean(instructions));
    expect(textIn(...later).includes("EARLY")).toBe(!instructions);
    expect(labelsIn(...later)).toContain("a9");
  }
});

test.each(["reset", "branch", "retract"] as const)("a %s drops it", async (how) => {
  let notes = "STALE";
  const { sessions, session, ids, talk } = await prepared({ summarise: () => notes });
  notes = "FRESH";
  if (how === "reset") await sessions.reset("chat");
  else await session[how](ids[how === "branch" ? 18 : 0]);
  for (let turn = 0; turn < 20 && (await session.status()).compactionCount === 0; turn++) await talk(500);
  expect(textIn(await session.context())).toMatch(/^(?![\s\S]*STALE)[\s\S]*FRESH/);
});

test("a pin that is replaced while it waits does not come back", async () => {
  const { session, say, sessions } = kitWith();
  const pin = "Use the OLD address.";
  await session.pin(pin);
  await session.append(exchanges(10, 250));
  await say("Hello");
  await sessions.settle();
  await session.unpin(pin);
  await say(filler(1000));
  await sessions.settle();
  expect(textIn(await session.context())).toMatch(/^(?![\s\S]*OLD)[\s\S]*It covers q0/);
});

test("a summariser that proved quick is started later than a slow one", async () => {
  const secondStart = async (ms: number) => {
    const starts: number[] = [];
    const kit = kitWith({
      summarise: () => {
        kit.clock.advance(ms);
        return "Notes.";
      },
    });
    kit.sessions.on("session_before_compact", ({ tokensBefore }) => void starts.push(tokensBefore));
    while (starts.length < 2) {
      kit.clock.advance(1000);
      await kit.say(filler(150));
      await kit.sessions.settle();
    }
    return starts[1];
  };
  expect(await secondStart(100)).toBeGreaterThan((await secondStart(60_000)) + 1000);
});
