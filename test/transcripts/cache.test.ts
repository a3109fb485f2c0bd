import { setTimeout as sleep } from "node:timers/promises";
import { createSessionManager, type MessageInput, memoryStorage } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { cheapCount, exchanges, filler, harness, labelsIn, textIn, toolRound } from "../support/harness.js";

type Chat = ReturnType<typeof harness>;

async function serveOthers({ sessions, provider }: Chat, prefix: string) {
  // Background work keeps its conversation in memory.
  await sessions.settle();
  for (let index = 0; index < 30; index++)
    await sessions.turn(`${prefix}${index}`, "Hello", (session) => session.step(provider));
}

function spoil(value: unknown) {
  if (typeof value !== "object" || value === null) return;
  for (const [name, inner] of Object.entries(value)) {
    if (typeof inner === "object") spoil(inner);
    else Object.assign(value, { [name]: "spoilt" });
  }
  if (Array.isArray(value)) value.push("spoilt");
  else Object.assign(value, { spoilt: true });
}

test("changing any part of a request or a context does not change the next one", async () => {
  const usage = { input: 5, output: 5, cacheRead: 0, cacheWrite: 0, cost: { total: 1 } };
  const [flat, nested] = [toolCall("read", { path: "a" }), toolCall("edit", { edits: [{ from: "a", to: "b" }] })];
  const { session } = harness();
  await session.append([
    { role: "user", content: [{ type: "text", text: "Go.", extra: { deep: [1] } }] },
    { ...toolCallAnswer(flat, nested), usage },
    { role: "toolResult", toolCallId: flat.id, content: "Plain." },
    { role: "toolResult", toolCallId: nested.id, content: [{ type: "text", text: "Odd.", extra: { deep: [1] } }] },
    { ...textAnswer("One."), usage: { ...usage, details: { reasoning: 1 } } },
    { role: "user", content: "More." },
    { ...textAnswer("Two."), usage, extra: { deep: [1] } },
    { role: "user", content: "More." },
  ] as MessageInput[]);
  for (const read of [() => session.context(), () => session.prepare()]) {
    const before = structuredClone((await read()).messages);
    spoil((await read()).messages);
    expect(before).toHaveLength(8);
    expect((await read()).messages).toEqual(before);
  }
});

test("a conversation that has come back stays in memory while others come and go", async () => {
  const chat = harness();
  await chat.say("One.");
  await serveOthers(chat, "a");
  await chat.say("Two.");
  await serveOthers(chat, "b");
  const reads = vi.spyOn(chat.storage, "readLogBackward");
  await chat.say("Three.");
  expect(textIn(...chat.sent.slice(-1))).toMatch(/One.*Two.*Three/s);
  expect(reads).not.toHaveBeenCalled();
});

test("a conversation that has left memory still knows the model of its latest request", async () => {
  const chat = harness();
  await chat.say("One.", { model: { id: "test/other", contextWindow: 6000 } });
  await serveOthers(chat, "a");
  const reads = vi.spyOn(chat.storage, "readLogBackward");
  expect(await chat.session.status()).toMatchObject({ contextWindow: 6000 });
  expect(reads).toHaveBeenCalled();
});

test("resuming does not count again what earlier requests have counted", async () => {
  const first = harness({ window: 100_000 });
  await first.session.append(exchanges(1, 5));
  await first.sessions.turn("chat", "Read.", async (session) => {
    for (const label of ["r0", "r1", "r2"]) {
      await session.append(toolRound(filler(500, label)));
      await session.step(first.provider);
    }
  });
  const tokenCounter = vi.fn(cheapCount);
  const second = harness({ window: 100_000, storage: first.storage, tokenCounter });
  await second.say("Next.");
  const counted = tokenCounter.mock.calls.join("\n");
  expect(counted).toContain("Next.");
  expect(counted).not.toMatch(/<r\d>/);
});

test("calls made together on two spellings of a key reach their own rows", async () => {
  const storage = memoryStorage();
  const keys = ["cron:job", "agent:main:cron:job"];
  for (const [index, key] of keys.entries())
    await storage.updateRow(key, () => ({ sessionId: `s${index}`, updatedAt: Date.now() }));
  const sessions = createSessionManager({ storage, model: { id: "test/model", contextWindow: 8000 }, llm: "offline" });
  const statuses = await Promise.all(keys.map((key) => sessions.open({ key }).status()));
  expect(statuses.map(({ sessionId }) => sessionId)).toEqual(["s0", "s1"]);
  await sessions.close();
});

test("a turn that reads in a loop lets timers run", async () => {
  const { sessions } = harness();
  let hasFired = false;
  await sessions.turn("chat", "Hello", async (session) => {
    await session.context();
    setTimeout(() => (hasFired = true));
    for (let reads = 0; reads < 100_000 && !hasFired; reads++) await session.context();
    expect(hasFired).toBe(true);
  });
});

test("a branch whose scan outlasts its hold still summarises the path that it leaves", async () => {
  const first = harness();
  const ids = await first.session.append(exchanges(3, 20));
  const chat = harness({ storage: first.storage, config: { session: { writeLock: { maxHoldMs: 50 } } } });
  const read = chat.storage.readLogBackward;
  const stall = async function* (name: string, before?: number) {
    await sleep(100);
    await serveOthers(chat, "a");
    yield* read(name, before);
  };
  vi.spyOn(chat.storage, "readLogBackward").mockImplementationOnce(read).mockImplementationOnce(stall);
  await chat.session.branch(ids[1], { summary: true });
  expect(labelsIn(...chat.summariser.requests)).toEqual(["q1", "a1", "q2", "a2"]);
});
