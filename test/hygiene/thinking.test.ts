import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { filler, harness } from "../support/harness.js";
import { MODELS, modeOf } from "./support.js";

const setUp = (api, options = {}) =>
  harness({ model: { ...MODELS[api], contextWindow: 8000 }, provider: modeOf(api), ...options });
const thinkingIn = ({ messages }) =>
  messages.flatMap(({ content }) => content).filter(({ type }) => type === "thinking");
const thought = (thinking, thinkingSignature?) => ({ type: "thinking", thinking, thinkingSignature });
const answer = (...content) => ({ role: "assistant", content });
const text = { type: "text", text: "Yes" };
const user = { role: "user", content: "Hi" };

test("stale-signature: a compaction drops the kept thinking for good, across a restart too", async () => {
  const first = setUp("anthropic", { compaction: { keepRecentTokens: 1500 } });
  for (let turn = 0; turn < 8; turn++) await first.say(filler(500));
  expect(thinkingIn(first.sent[7])).toHaveLength(7);
  await first.session.compact();
  await first.say("After");
  expect(first.sent[8].messages.some(({ role }) => role === "assistant")).toBe(true);
  expect(thinkingIn(first.sent[8])).toEqual([]);
  await first.sessions.close();
  const second = setUp("anthropic", { storage: first.storage });
  await second.say("Again");
  expect(thinkingIn(second.sent[0])).toHaveLength(1);
  expect(first.provider.stats.invalid + second.provider.stats.invalid).toBe(0);
});

test("stale-signature: a model not known to bind is retried once without old thinking", async () => {
  const { say, provider, sent } = setUp("anthropic", {
    model: { id: "anthropic/claude-sonnet-4-5", contextWindow: 8000 },
  });
  for (const system of ["A", "B", "B"]) await say("Hi", { system });
  expect(provider.stats.invalid).toBe(1);
  expect(sent.map((request) => thinkingIn(request).length)).toEqual([0, 0, 1]);
});

test("stale-signature: thinking does not return with the old system prompt, and is not counted", async () => {
  const { say, session, provider, sent } = setUp("anthropic", { reply: () => answer(thought(filler(1000)), text) });
  await say("Hi", { system: "A" });
  expect((await session.context({ system: "A" })).tokens).toBeGreaterThan(1000);
  expect((await session.context({ system: "B" })).tokens).toBeLessThan(100);
  for (const system of ["B", "A", "A"]) await say("Hi", { system });
  expect(sent.map((request) => thinkingIn(request).length)).toEqual([0, 0, 0, 1]);
  expect(provider.stats.invalid).toBe(0);
});

test("stale-signature: a request says so when its tool loop has lost its thinking", async () => {
  const reply = [
    toolCallAnswer(toolCall("read", {}, "c0")),
    toolCallAnswer(toolCall("read", {}, "c1")),
    "Done",
    "Next",
  ];
  const { session, provider, sent, say } = setUp("anthropic", { reply });
  await session.append(user);
  for (const toolCallId of ["c0", "c1"]) {
    await session.step(provider, { system: "A" });
    await session.append({ role: "toolResult", toolCallId, content: "Text" });
  }
  await session.step(provider, { system: "B" });
  await say("More", { system: "B" });
  expect(sent.map(({ thinkingDropped }) => thinkingDropped)).toEqual([undefined, undefined, true, undefined]);
});

test.each(["anthropic", "bedrock", "openai-responses"])("partial-block: %s gets only signed thinking", async (api) => {
  const { session } = setUp(api);
  await session.append([user, { ...answer(thought("Half")), stopReason: "aborted" }, user]);
  await session.append([answer(thought("", "signed"), text), user]);
  expect(thinkingIn(await session.prepare())).toEqual([thought("", "signed")]);
});

test("split-reasoning: reasoning, call and result stay or go together, with their metadata", async () => {
  const { session } = setUp("openai-responses");
  const round = (n, stopReason) => [
    {
      ...answer({ ...thought("", `rs_${n}`), extra: n }, { ...toolCall("read", {}, `call_${n}|fc_${n}`), extra: n }),
      stopReason,
    },
    { role: "toolResult", toolCallId: `call_${n}|fc_${n}`, content: "Text" },
  ];
  await session.append([user, ...round(1, "aborted"), ...round(2, "toolUse")]);
  expect((await session.prepare()).messages).toMatchObject([
    user,
    round(2, "toolUse")[0],
    { toolCallId: "call_2|fc_2" },
  ]);
  const other = await session.prepare({ model: { id: "openai/gpt-6", api: "openai-responses", contextWindow: 8000 } });
  expect(other.messages).toMatchObject([user, { content: [{ id: "call_2", extra: 2 }] }, { toolCallId: "call_2" }]);
});

test("an answer under the name of a snapshot is the model's own", async () => {
  const { session } = setUp("anthropic");
  const own = { ...textAnswer(""), ...answer(thought("Hm", "signed"), text), model: "claude-opus-5-5-20260901" };
  await session.append([user, own, user, { ...own, model: "claude-haiku-4-5" }, user]);
  expect(thinkingIn(await session.prepare())).toHaveLength(1);
});
