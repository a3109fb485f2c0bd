import { createSessionManager, memoryStorage, textOf, toolCallsOf } from "threadkeep";
import { scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { answer, stubbed, text } from "../sdk/anthropic/stub.js";

const CLAUDE = { id: "anthropic/claude-sonnet-4-6", contextWindow: 200_000 };
const GPT = { id: "openai/gpt-5", contextWindow: 200_000, api: "openai-responses" };
const managerOf = (model = CLAUDE) => createSessionManager({ storage: memoryStorage(), model, llm: "offline" });
const said = (content, rest = {}) => ({ role: "assistant", content, ...rest });
const paused = (...content) => said(content, { rawStopReason: "pause_turn" });
const prose = (tokens) => "The quick brown fox jumps over the lazy dog. ".repeat(tokens / 10);
const usage = (input, rest = {}) => ({ input, output: 10, cacheRead: 0, cacheWrite: 0, ...rest });
const reply = (sessions, input, given, options = {}) =>
  sessions.turn("k", input, (session) => session.step(async () => given, options));

async function nextRequest(sessions, options = {}) {
  const llm = scriptedLlm(["Fine."]);
  await sessions.turn("k", "Next", (session) => session.step(llm, options));
  return llm.requests[0].messages;
}

describe.each([
  ["the API", { type: "server_tool_use", id: "s1" }, { type: "web_search_tool_result", tool_use_id: "s1" }],
  [
    "the AI SDK",
    { type: "tool-call", toolCallId: "s1", providerExecuted: true },
    { type: "tool-result", toolCallId: "s1" },
  ],
  ["LangChain", { type: "server_tool_call", id: "s1" }, { type: "server_tool_call_result", toolCallId: "s1" }],
])("a server call in the shape of %s", (_, call, result) => {
  const parts = [paused(text("Searching."), call), said([result, text("Done.")])];

  test("is resumed, stays in the history, and is kept from another provider", async () => {
    const sessions = managerOf();
    const llm = scriptedLlm(parts);
    const turn = await sessions.turn("k", "Look", async (session) => {
      expect(textOf(await session.step(llm))).toBe("Searching.\nDone.");
    });
    expect(turn.text).toBe("Searching.\nDone.");
    expect(llm.requests[1].messages.at(-1).content).toEqual(parts[0].content);
    expect((await nextRequest(sessions)).slice(1, 3)).toMatchObject(parts);
    const foreign = await nextRequest(sessions, { model: GPT });
    expect(JSON.stringify(foreign)).not.toContain("s1");
    expect(foreign.slice(1, 4).map(textOf)).toEqual(["Searching.", "(continue)", "Done."]);
  });

  test("comes back last from prepare, and is dropped once abandoned", async () => {
    const sessions = managerOf();
    await sessions.turn("k", "Look", async (session) => {
      await session.prepare();
      await session.record(parts[0]);
      expect((await session.prepare()).messages.at(-1)).toMatchObject(parts[0]);
    });
    expect((await nextRequest(sessions))[1].content).toEqual([text("Searching.")]);
  });

  test("stays open through a round of the host's tools", async () => {
    const llm = scriptedLlm([said([call, toolCall("read", {}, "a")]), parts[1]]);
    await managerOf().turn("k", "Look", async (session) => {
      await session.step(llm);
      await session.append({ role: "toolResult", toolCallId: "a", content: "Read" });
      await session.step(llm);
    });
    expect(llm.requests[1].messages[1].content[0]).toEqual(call);
  });
});

test("an answer that pauses for ever is given up as cut short", async () => {
  const llm = scriptedLlm(() => paused(text("More.")));
  const turn = await managerOf().turn("k", "Look", (session) => session.step(llm));
  expect([llm.requests.length, turn.cutShort]).toEqual([11, true]);
});

test("a repeated message gets all the parts of its answer", async () => {
  const sessions = managerOf();
  const llm = scriptedLlm([paused(text("One.")), "Two."]);
  const send = () => sessions.turn("k", "Look", (session) => session.step(llm), { messageId: "m1" });
  await send();
  expect((await send()).text).toBe("One.\nTwo.");
});

const sealed = { type: "compaction", id: "c1", encrypted_content: "SEALED" };
describe.each([
  ["Anthropic", CLAUDE, { type: "compaction", content: "SEALED", encrypted_content: null }],
  ["OpenAI", GPT, sealed],
  ["the Agents SDK", GPT, { type: "openaiAgentsItem", openaiAgents: { item: sealed } }],
  [
    "the AI SDK",
    GPT,
    {
      type: "custom",
      kind: "openai.compaction",
      providerOptions: { openai: { type: "compaction", encryptedContent: "SEALED" } },
    },
  ],
])("a compaction by %s", (_, model, block) => {
  const compacted = said([block, text("Noted.")], { usage: usage(3217) });
  async function afterOne() {
    const sessions = managerOf(model);
    await sessions.open("k").pin("Be brief.");
    const first = await reply(sessions, `ORIGINAL ${prose(20_000)}`, said([text("Yes.")]));
    await reply(sessions, "More", compacted);
    return { sessions, first };
  }

  test("takes the place of all before it but the pins, for that model alone", async () => {
    const { sessions } = await afterOne();
    const own = JSON.stringify(await nextRequest(sessions));
    expect(own).toMatch(/SEALED.*Be brief/);
    expect(own).not.toContain("ORIGINAL");
    const other = JSON.stringify(await nextRequest(sessions, { model: { ...model, id: `${model.id}-mini` } }));
    expect(other).toContain("ORIGINAL");
    expect(other).not.toContain("SEALED");
  });

  test("keeps us from compacting, until a switch of model", async () => {
    const sessions = managerOf(model);
    for (let turn = 0; turn < 6; turn++) await reply(sessions, prose(50_000), compacted);
    expect((await sessions.open("k").status()).compactionCount).toBe(0);
    await nextRequest(sessions, { model: { id: "other/model", contextWindow: 200_000 } });
    expect((await sessions.open("k").status()).compactionCount).toBe(1);
  });

  test("gives way to our own, and to a retraction of what it holds", async () => {
    const summarised = await afterOne();
    await summarised.sessions.open("k").compact();
    expect(JSON.stringify(await nextRequest(summarised.sessions))).not.toContain("SEALED");
    const { sessions, first } = await afterOne();
    await sessions.open("k").retract(first.entryIds[0]);
    expect(JSON.stringify(await nextRequest(sessions))).not.toMatch(/SEALED|ORIGINAL/);
  });
});

test("a pause after compaction is resumed, and the summary is text once compaction is off", async () => {
  const block = { type: "compaction", content: "Summary", encrypted_content: "x" };
  const params = { context_management: { edits: [{ type: "compact_20260112", pause_after_compaction: true }] } };
  const on = stubbed((_, nth) => (nth === 1 ? answer([block], "compaction") : answer([text("Done.")])), { params });
  const sessions = managerOf();
  expect((await sessions.turn("k", "Go", (session) => session.step(on.llm))).text).toBe("Done.");
  expect(on.bodies[1].messages.at(-1)).toEqual({ role: "assistant", content: [block] });
  const off = stubbed();
  await sessions.turn("k", "Again", (session) => session.step(off.llm));
  expect(off.bodies[0].messages[1].content).toEqual([text("Summary"), text("Done.")]);
});

test("a compaction on demand is asked for once, and then goes first", async () => {
  const block = { type: "compaction", content: "Summary", signature: "seal" };
  const { llm, bodies } = stubbed((_, nth) => (nth === 1 ? answer([block], "compaction") : answer([text("Hi")])));
  const sessions = managerOf();
  for (const input of ["One", "Two"]) await sessions.turn("k", input, (session) => session.step(llm));
  expect(bodies.map(({ messages }) => messages.length)).toEqual([1, 2]);
  expect(bodies[1].messages[0]).toEqual({ role: "assistant", content: [block] });
});

test("context editing is no cut prompt, and does not let a request outgrow its bytes", async () => {
  const sessions = managerOf({ ...CLAUDE, maxRequestBytes: 200_000 });
  const context_management = { applied_edits: [{ type: "clear_tool_uses_20250919", cleared_input_tokens: 9000 }] };
  const { llm, bodies } = stubbed(() =>
    answer([text("Yes.")], "end_turn", { input_tokens: 2345 }, { context_management }),
  );
  for (let turn = 0; turn < 12; turn++) await sessions.turn("k", prose(6000), (session) => session.step(llm));
  expect(bodies).toHaveLength(12);
  expect(Math.max(...bodies.map((body) => JSON.stringify(body).length))).toBeLessThan(200_000);
});

test.each([
  ["openai/gpt-5", "multi_tool_use.parallel", "multi_tool_use_parallel"],
  ["google/gemini-3-pro", "calendar.list", "calendar.list"],
  ["google/gemini-3-pro", "2 + 2", "____2"],
  ["unknown/model", "x".repeat(300), "x".repeat(64)],
])("%s is sent a call to %s by a name that it accepts", async (id, name, sent) => {
  const sessions = managerOf({ id, contextWindow: 200_000 });
  await reply(sessions, "Go", toolCallAnswer(toolCall(name, {}, "a")));
  const [, call, result] = await nextRequest(sessions);
  expect([toolCallsOf(call)[0].name, result.toolName]).toEqual([sent, sent]);
});

test.each([
  ["claude-haiku-5-5", false],
  ["claude-haiku-4-5", true],
])("%s keeps its thinking under a new system prompt: %s", async (name, keeps) => {
  const sessions = managerOf({ ...CLAUDE, id: `anthropic/${name}` });
  const thought = { type: "thinking", thinking: "Hm", thinkingSignature: "seal" };
  await reply(sessions, "Go", said([thought, text("Yes.")]), { system: "One" });
  expect(JSON.stringify(await nextRequest(sessions, { system: "Two" })).includes("seal")).toBe(keeps);
});
