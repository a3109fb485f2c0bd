import { memoryStorage } from "threadkeep";
import { scriptedLlm, strictProvider } from "threadkeep/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { cheapCount, exchanges, filler, harness, labelsIn, textIn } from "../support/harness.js";

const withSmallSummariser = {
  window: 64_000,
  model: { id: "test/model", contextWindow: 64_000, fallbacks: [{ id: "test/small", contextWindow: 8000 }] },
};

test("stale-usage: usage from before a compaction is ignored, even if the row never heard of it", async () => {
  const storage = memoryStorage();
  const first = harness({ storage });
  await first.session.append([...exchanges(10, 300), { role: "user", content: "More" }]);
  await first.session.append({ role: "assistant", content: "Yes", usage: { input: 6500, output: 1 } });
  await first.session.update({ totalTokens: 6500, totalTokensFresh: true });
  await first.sessions.close();
  const second = harness({ storage, compaction: { keepRecentTokens: 700 } });
  const updateRow = vi.spyOn(storage, "updateRow").mockRejectedValue(new Error("The disk is full"));
  await second.session.compact().catch(() => {});
  updateRow.mockRestore();
  await second.sessions.close();

  const { say, session, events } = harness({ storage });
  expect((await session.status()).row?.totalTokens).toBe(6500);
  await say("Hi");
  expect(events).toEqual([]);
  expect((await session.status()).tokens).toBeLessThan(1500);
});

test.each([
  ["is known", { ...withSmallSummariser, compaction: { model: "test/small" } }, 0],
  ["shows only in a refusal", { window: 64_000 }, 1],
])("summariser-overflow: chunks fit a window that %s", async (_how, options, refusals) => {
  const reply = scriptedLlm(() => "Notes.");
  const llm = strictProvider({ contextWindow: 8000, countTokens: cheapCount, reply });
  const { session } = harness({ ...options, llm });
  const large = Array.from({ length: 120 }, (_, index) => filler(100, `big${index}`)).join("");
  const messages = [...exchanges(14, 500), { role: "user", content: large }, ...exchanges(14, 500, "n")];
  await session.append(messages);
  expect(await session.compact()).toMatchObject({ compacted: true, provisional: false });
  expect(labelsIn(...reply.requests)).toEqual(labelsIn({ messages }));
  expect(llm.stats.refusedForSize).toBe(refusals);
});

test.each([4096, 8192])("fixed-reserve: one word in a window of %i compacts nothing", async (window) => {
  const { say, session, events } = harness({ window });
  expect(await say("Hello")).toMatchObject({ kind: "reply" });
  expect(events).toEqual([]);
  expect((await session.status()).threshold).toBeGreaterThan(window / 2);
});

test("no-progress: a system prompt above the threshold does not compact on every turn", async () => {
  const { say, summariser, provider } = harness();
  for (let turn = 0; turn < 30; turn++) await say(filler(30), { system: filler(6200) });
  expect(summariser.requests.length).toBeLessThan(5);
  expect(provider.stats).toMatchObject({ accepted: 30, refusedForSize: 0 });
});

test("no-progress: a system prompt above the limit is named, and nothing is summarised", async () => {
  const { say, session, summariser } = harness();
  await session.append(exchanges(3, 100));
  const failure = { code: "CONTEXT_OVERFLOW", message: expect.stringMatching(/system prompt \(75\d\d\)/) };
  await expect(say("Hi", { system: filler(7500) })).rejects.toMatchObject(failure);
  expect(summariser.requests).toEqual([]);
});

test("timeout-loop: the deadline is per call, it aborts the call, and finished chunks are used again", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { session, summariser } = harness({
    ...withSmallSummariser,
    compaction: { model: "test/small", timeoutSeconds: 1 },
    summarise: (_request, index) =>
      new Promise((resolve) => index !== 3 && setTimeout(() => resolve(`Part ${index}.`), 600)),
  });
  const attempt = async () => {
    let outcome: unknown;
    session.compact().then(
      (result) => (outcome = result),
      (error) => (outcome = error),
    );
    while (!outcome) await vi.advanceTimersByTimeAsync(50);
    return outcome;
  };
  await session.append(exchanges(18, 500));
  expect(await attempt()).toMatchObject({ code: "COMPACTION_FAILED", cause: { name: "TimeoutError" } });
  expect(summariser.requests.map(({ signal }) => signal?.aborted)).toEqual([false, false, false, true]);
  expect(await attempt()).toMatchObject({ compacted: true });
  expect(summariser.requests).toHaveLength(6);
  expect(textIn(summariser.requests[5]).match(/Part \d/g)).toEqual(["Part 0", "Part 1", "Part 2", "Part 4"]);
});

test("an aborted compaction rejects with the reason and writes nothing", async () => {
  const controller = new AbortController();
  const { session } = harness({ summarise: () => new Promise(() => controller.abort("enough")) });
  await session.append(exchanges(3, 50));
  await expect(session.compact({ signal: controller.signal })).rejects.toBe("enough");
  expect(await session.history()).toHaveLength(6);
});
