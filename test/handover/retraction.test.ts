import { expect, test } from "vitest";
import { exchanges, toolRound } from "../support/harness.js";
import { textsOf, useOpenClaw } from "./support.js";

const folder = useOpenClaw();
const KEY = "agent:main:chat:chat";
const said = (...texts: string[]) =>
  texts.map((text, at) => ({ role: at % 2 ? "assistant" : "user", content: [{ type: "text", text }] }));

test.each([0, 1, 2, 3])("OpenClaw does not see retracted message %i, and both sides go on", async (at) => {
  const { ours, theirs, expectRoundTrip } = folder();
  const texts = ["One.", "Two.", "Three.", "Four."];
  await ours(async ({ session }) => session.retract((await session.append(said(...texts)))[at]));
  expect(textsOf(await theirs("context", KEY))).toEqual(texts.toSpliced(at, 1));
  await ours(({ session }) => session.compact());
  expect((await expectRoundTrip("chat", KEY)).join()).not.toContain(texts[at]);
});

test.each([
  ["a fork", "agent:main:chat:copy", ({ session }) => session.fork("copy")],
  ["a successor", KEY, ({ session }) => session.compact()],
  ["a branch", KEY, ({ session }, ids) => session.branch(ids.at(-1))],
  ["a later turn", KEY, ({ send }) => send("chat")],
])("nor a retracted call and its result after %s", async (_, key, act) => {
  const { ours, theirs } = folder({ compaction: { keepRecentTokens: 250, truncateAfterCompaction: true } });
  await ours(async (kit) => {
    await kit.session.append(exchanges(3, 200));
    const ids = await kit.session.append([...said("Go."), ...toolRound("SECRET"), ...said("Next.", "Fine.")]);
    await kit.session.retract(ids[1]);
    await act(kit, ids);
  });
  const there = JSON.stringify(await theirs("context", key));
  expect(there).toMatch(/Go\..*Next\..*Fine\./);
  expect(there).not.toMatch(/SECRET|toolCall/);
});

test("nor one from behind a summary, after a branch back to there", async () => {
  const { ours, theirs } = folder();
  await ours(async ({ session }) => {
    const ids = await session.append(said("One.", "Two.", "SECRET", "Four."));
    await session.compact();
    await session.retract(ids[2]);
    await session.branch(ids[3]);
  });
  expect(textsOf(await theirs("context", KEY))).toEqual(["One.", "Two.", "Four."]);
});
