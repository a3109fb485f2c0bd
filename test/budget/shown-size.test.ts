import { createHash } from "node:crypto";
import { countTokens, createSessionManager, memoryStorage, type SessionManagerOptions } from "threadkeep";
import { strictProvider, textAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { readTurns } from "../../src/cli/simulate/replay.js";
import { toolRound } from "../support/harness.js";
import { sharedFile } from "../support/shared-data.js";

vi.mock("../../src/budget/counter.js", { spy: true });

const MODEL = { id: "anthropic/claude-sonnet-4-5", contextWindow: 1_000_000 };
const bytes = (seed, outputLength) => createHash("shake256", { outputLength }).update(`${seed}`).digest();
const code = (seed) =>
  Array.from({ length: 100 }, (_, n) => `export const route${n} = (request) => send(request, ${seed * n});\n`).join("");
const exchanges = (count, textOf) =>
  Array.from({ length: count }, (_, n) => [{ role: "user", content: textOf(n) }, textAnswer("Noted.")]).flat();

function store(model = MODEL) {
  const storage = memoryStorage();
  const open = (options: Partial<SessionManagerOptions> = {}) =>
    createSessionManager({ storage, model, llm: "offline", ...options }).open("chat");
  // A host's own counter is never estimated.
  const counted = async (options = {}) => (await open({ ...options, tokenCounter: countTokens }).context()).tokens;
  return { open, counted };
}

const usage = (request) => ({ input: countTokens(JSON.stringify(request.messages)), output: 2 });

test.each([
  ["with no usage", MODEL, () => undefined],
  ["after a change of model", { ...MODEL, id: "anthropic/claude-opus-4-1" }, usage],
])("a resume %s counts nothing, and agrees with the count and a warm manager", async (_, model, usageOf) => {
  const { open, counted } = store();
  const warm = open();
  for (const turn of [1, 2, 3, 4]) {
    await warm.append({ role: "user", content: bytes(turn, 4000).join(" Lebensmittelunverträglichkeit ") });
    await warm.step(async (request) => ({ ...textAnswer("Noted."), usage: usageOf(request) }), { model });
  }
  const frame = { system: "Be brief.", model: MODEL };
  vi.mocked(countTokens).mockClear();
  const now = () => Date.now() + 3_600_000;
  const { tokens } = await open({ now }).context();
  expect((await open().status()).tokens).toBe(tokens);
  expect(await open().context(frame)).toEqual(await warm.context(frame));
  expect(countTokens).not.toHaveBeenCalled();
  expect(Math.abs(tokens - (await counted()))).toBeLessThan(5);
});

test("a resume that only trims old results counts nothing", async () => {
  const { open } = store({ ...MODEL, contextWindow: 200_000 });
  const session = open();
  await session.append([
    { role: "user", content: "Read." },
    ...[1, 2, 3].flatMap((n) => toolRound(code(n).repeat(10))),
  ]);
  await session.append([...exchanges(8, code), { role: "user", content: "Go on." }]);
  await session.step(async (request) => ({ ...textAnswer("OK."), usage: usage(request) }));
  const before = (await session.context()).tokens;
  vi.mocked(countTokens).mockClear();
  const { tokens } = await open({ now: () => Date.now() + 3_600_000 }).context();
  expect(tokens).toBeLessThan(before / 2);
  expect(countTokens).not.toHaveBeenCalled();
});

test("what was counted before a compaction, or with thinking that is no longer sent, is not shown", async () => {
  const { open, counted } = store();
  const session = open();
  const thinking = { type: "thinking", thinking: code(1).repeat(20), thinkingSignature: "signed" };
  const model = { ...MODEL, id: "anthropic/claude-opus-4-1" };
  const error = async () => Math.abs((await open().context()).tokens / (await counted()) - 1);
  await session.append(exchanges(40, code));
  for (const content of [[thinking], []]) {
    await session.append({ role: "user", content: "Go on." });
    await session.step(async () => ({ role: "assistant", content: [...content, { type: "text", text: "OK." }] }), {
      model,
    });
  }
  expect(await error()).toBeLessThan(0.15);
  await session.step(async () => textAnswer("OK."));
  await session.compact({ keepRecent: true });
  expect(await error()).toBeLessThan(0.15);
});

test.each([
  ["code", code],
  ["base64", (n) => bytes(n, 1500).toString("base64")],
  ["a table", (n) => [...bytes(n, 300)].map((value) => `| ${`${value * 37}`.padEnd(26)} |\n`).join("")],
  ["Thai", () => "พรุ่งนี้ฝนอาจจะตกหนัก อย่าลืมเอาร่มไปที่ทำงานด้วยนะ ".repeat(50)],
  ["Chinese", () => "明天可能会下大雨，上班的时候别忘了带伞。".repeat(60)],
])("%s that was never sent is estimated to within a quarter", async (_, textOf) => {
  const { open, counted } = store();
  await open().append(exchanges(20, textOf));
  vi.mocked(countTokens).mockClear();
  const { tokens } = await open().context();
  expect(countTokens).not.toHaveBeenCalled();
  expect(Math.abs(tokens / (await counted()) - 1)).toBeLessThan(0.25);
});

test.for(["coding-session", "agent-run-1", "agent-run-2"])("%s is estimated to within 10%", async (name, { skip }) => {
  const path = sharedFile(`data/${name}.jsonl`) ?? skip();
  const { open, counted } = store({ ...MODEL, id: "test/other" });
  await open().append((await readTurns(path)).flatMap(({ input, rest }) => [input, ...rest]));
  const ratio = (await open().context()).tokens / (await counted());
  console.log(`${name}: the estimate is ${ratio.toFixed(3)} of the count`);
  expect(Math.abs(ratio - 1)).toBeLessThan(0.1);
});

test("a context near the threshold is counted", async () => {
  const { open, counted } = store({ id: "test/model", contextWindow: 64_000 });
  await open().append(exchanges(30, code));
  const { tokens, threshold } = await open().status();
  expect(tokens).toBeGreaterThan(threshold * 0.85);
  expect(tokens).toBe(await counted());
});

test("a request does not rest on an estimate that is far too low", async () => {
  const contextWindow = 64_000;
  const { open, counted } = store({ id: "test/model", contextWindow });
  const session = open();
  const gibberish = (n) => String.fromCharCode(...bytes(n, 4000).map((value) => 97 + (value % 26)));
  await session.append([...exchanges(40, gibberish), { role: "user", content: "Go on." }]);
  expect((await session.context()).tokens).toBeLessThan(contextWindow / 2);
  expect(await counted()).toBeGreaterThan(contextWindow);
  const provider = strictProvider({ contextWindow });
  await session.step(provider);
  expect(provider.stats).toMatchObject({ accepted: 1, refusedForSize: 0 });
});
