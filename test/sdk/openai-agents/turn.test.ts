import { Agent, MaxTurnsExceededError, type Model, RunState, run, type StreamEvent, Usage } from "@openai/agents";
import { type AssistantMessage, memoryStorage, promptTokens, textOf, toolCallsOf } from "threadkeep";
import { ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { filler, textIn } from "../../support/harness.js";
import { kinds, manager, stage, toolOf } from "./stage.js";

const calls = (...names: string[]) => toolCallAnswer(...names.map((name) => toolCall(name, {})));
const ROUND = ["user", "assistant", "toolResult", "assistant"];

test("each answer keeps the usage of its own call, not the run's sum", async () => {
  const { say, stored } = await stage([calls("look"), "Done."], [toolOf("look", () => "seen")]);
  const { run: result } = await say("Look.");
  const sizes = (await stored()).flatMap((message) =>
    message.role === "assistant" ? promptTokens(message.usage) : [],
  );
  expect(sizes).toEqual(result?.rawResponses.map(({ usage }) => usage.inputTokens));
  expect(sizes[0] + sizes[1]).toBe(result?.state.usage.inputTokens);
});

test("a result is stored while another tool of its round is still running", async () => {
  let meanwhile: string[] = [];
  const slow = toolOf("slow", async () => {
    await vi.waitUntil(async () => (await roles()).includes("toolResult"), 10_000);
    meanwhile = await roles();
    return { type: "image", image: { data: new Uint8Array([1, 2, 3]), mediaType: "image/png" } };
  });
  const { say, roles, stored } = await stage([calls("slow", "quick"), "Done."], [slow, toolOf("quick", () => "soon")]);
  await say("Both.");
  expect(meanwhile).toEqual(["user", "assistant", "toolResult"]);
  expect((await stored()).filter(({ role }) => role === "toolResult")).toMatchObject([
    { content: [{ text: "soon" }] },
    { content: [{ type: "image", data: "AQID", mimeType: "image/png" }] },
  ]);
});

test("duplicates and commands are answered without the model", async () => {
  const { say, sent } = await stage(() => "Hi.");
  await say("Hello", { messageId: "1" });
  expect(await say("Hello", { messageId: "1" })).toMatchObject({ kind: "duplicate", run: undefined });
  expect(await say("/status")).toMatchObject({ kind: "command", run: undefined });
  expect(sent).toHaveLength(1);
  await say("/new Afresh");
  expect(sent[1].messages.map(textOf)).toEqual(["Afresh"]);
});

test("a run that fails keeps its work and ends its turn", async () => {
  const { say, chat, agent, roles } = await stage(
    [calls("look"), "Done."],
    [toolOf("look", () => ({ type: "text", text: "seen" }))],
  );
  const failing = chat.turn("Look.", (options) => run(agent, "Look.", { ...options, maxTurns: 1 }));
  await expect(failing).rejects.toBeInstanceOf(MaxTurnsExceededError);
  expect(await roles()).toEqual(ROUND.slice(0, 3));
  expect((await say("Go on.")).text).toBe("Done.");
});

test("an abort ends the turn though a tool hangs", async () => {
  const controller = new AbortController();
  const hang = toolOf("hang", () => new Promise(() => controller.abort(new Error("Stop."))));
  const { say, sent } = await stage([calls("hang"), "Back."], [hang]);
  await expect(say("Hang.", { signal: controller.signal })).rejects.toThrow("Stop.");
  expect((await say("Again.")).text).toBe("Back.");
  expect(textIn(sent[1])).toContain("interrupted");
});

test("a write that fails stops the run", async () => {
  const look = toolOf("look", () => ({ type: "text", text: "seen" }));
  const storage = memoryStorage();
  const { say, sent } = await stage([calls("look"), "Done."], [look], { storage });
  const append = storage.appendLog.bind(storage);
  vi.spyOn(storage, "appendLog").mockImplementation((...args) =>
    JSON.stringify(args[1]).includes("toolResult") ? Promise.reject(new Error("Disk full.")) : append(...args),
  );
  await expect(say("Look.")).rejects.toThrow("Disk full.");
  expect(sent).toHaveLength(1);
});

test("a handoff's target gets the history, under its own instructions", async () => {
  const { say, agent, model, sent, roles } = await stage(["Hi.", calls("transfer_to_Billing"), "Paid."]);
  agent.handoffs = [new Agent({ name: "Billing", instructions: "Bill.", model })];
  await say("I am customer 7.");
  expect((await say("My bill?")).text).toBe("Paid.");
  expect([sent[2].system, textIn(sent[2])]).toEqual(["Bill.", expect.stringContaining("customer 7")]);
  expect(await roles()).toEqual(["user", "assistant", ...ROUND]);
});

test("an agent used as a tool stays out of the conversation, though it shares the model", async () => {
  const { say, agent, model, sent, roles } = await stage([
    toolCallAnswer(toolCall("ask", { input: "Inner" })),
    "42",
    "Done.",
  ]);
  agent.tools = [new Agent({ name: "Inner", model }).asTool({ toolName: "ask", toolDescription: "Asks." })];
  await say("Outer");
  expect(sent[1].messages.map(textOf)).toEqual(["Inner"]);
  expect(await roles()).toEqual(ROUND);
});

test.each(["approve", "reject"] as const)("a paused run goes on once after %s", async (verdict) => {
  const pay = vi.fn(() => "paid");
  const policy = vi.fn(async () => true);
  const tools = [toolOf("pay", pay, policy), toolOf("look", () => "seen")];
  const { say, agent, chat, sessions, stored, sent } = await stage([calls("pay", "look"), "Done."], tools);
  const paused = String((await say("Pay.")).run?.state);
  expect(policy).toHaveBeenCalledTimes(1);
  expect(toolCallsOf((await stored())[1] as AssistantMessage).map((call) => call.awaitingApproval)).toEqual([
    true,
    undefined,
  ]);
  expect(JSON.stringify(await chat.getItems())).not.toContain("interrupted");

  const resume = async () => {
    const state = await RunState.fromString(agent, paused);
    state[verdict](state.getInterruptions()[0]);
    return new ThreadkeepSession(sessions, "chat").turn(state, (options) => run(agent, state, options));
  };
  expect((await resume()).text).toBe("Done.");
  expect((await resume()).kind).toBe("duplicate");
  expect(pay).toHaveBeenCalledTimes(verdict === "approve" ? 1 : 0);
  expect(textIn(sent[1])).toContain(verdict === "approve" ? "paid" : "not approved");
  expect((await stored()).map(({ role }) => role)).toEqual([
    "user",
    "assistant",
    "toolResult",
    "toolResult",
    "assistant",
  ]);
});

test("the request takes the session's limit on the answer and the call ids that hygiene gives", async () => {
  const model = { id: "mistral/large", contextWindow: 8000, maxOutputTokens: 300 };
  const first = toolCallAnswer({ ...toolCall("look", {}), id: "call_far_too_long_for_mistral" });
  const { say, sent, agent } = await stage([first, "Done."], [toolOf("look", () => "seen")], { model });
  agent.modelSettings = { maxTokens: 5000 };
  await say("Look.");
  expect(sent[1].maxTokens).toBe(300);
  const [{ id }] = sent[1].messages.flatMap(toolCallsOf);
  expect(id).toMatch(/^\w{9}$/);
  expect(sent[1].messages[2]).toMatchObject({ toolCallId: id });
});

test("a model that is not wrapped, and options that are not passed on, are reported", async () => {
  const { chat, agent, bare } = await stage(() => "Hi.");
  await expect(chat.turn("A", () => run(agent, "A"))).rejects.toThrow("pass on its options");
  const unwrapped = agent.clone({ model: bare });
  await expect(chat.turn("B", (options) => run(unwrapped, "B", options))).rejects.toThrow("threadkeepModel");
});

function streamOf(events: (signal?: AbortSignal) => AsyncIterable<StreamEvent>) {
  const getStreamedResponse = vi.fn<Model["getStreamedResponse"]>(({ signal }) => events(signal));
  const model = threadkeepModel({ getResponse: async () => ({ usage: new Usage(), output: [] }), getStreamedResponse });
  const sessions = manager();
  const last = async () => (await sessions.open("chat").history()).findLast(({ type }) => type === "message");
  return {
    agent: new Agent({ name: "Clerk", model }),
    chat: new ThreadkeepSession(sessions, "chat"),
    getStreamedResponse,
    last,
  };
}

test("an overflow after text has been shown is not retried, and the text is kept", async () => {
  const { agent, chat, getStreamedResponse, last } = streamOf(async function* () {
    yield { type: "output_text_delta", delta: "Half" };
    throw new Error("prompt is too long: 9000 tokens > 8000 maximum");
  });
  await expect(chat.turn("Hi", (options) => run(agent, "Hi", { ...options, stream: true }))).rejects.toThrow();
  expect(getStreamedResponse).toHaveBeenCalledTimes(1);
  expect(await last()).toMatchObject({ message: { stopReason: "error", content: [{ text: "Half" }] } });
});

test("a stream that its reader leaves ends the turn", async () => {
  const { agent, chat, last } = streamOf(async function* (signal) {
    yield { type: "output_text_delta", delta: "Half" };
    await vi.waitUntil(() => signal?.aborted);
    signal?.throwIfAborted();
  });
  await chat.turn("Hi", async (options) => {
    const result = await run(agent, "Hi", { ...options, stream: true });
    for await (const _ of result) break;
    return result;
  });
  expect(await last()).toMatchObject({ message: { stopReason: "aborted", content: [{ text: "Half" }] } });
});

test("popItem takes one item at a time, and clearSession starts afresh", async () => {
  const { say, chat } = await stage([calls("look", "look"), "Done.", "Hi."], [toolOf("look", () => "seen")]);
  await say("Look.");
  const items = await chat.getItems();
  expect(kinds(await chat.getItems(2))).toEqual(["function_call_result", "assistant"]);
  for (const item of items.toReversed()) expect(await chat.popItem()).toEqual(item);
  expect(await chat.popItem()).toBeUndefined();
  await say("Hello.");
  expect(kinds(await chat.getItems())).toEqual(["user", "assistant"]);
  await chat.clearSession();
  expect(await chat.getItems()).toEqual([]);
});

test("popItem follows the live branch far back", async () => {
  const chat = new ThreadkeepSession(manager(), "chat");
  const items = Array.from({ length: 50 }, (_, index) => ({ role: "user" as const, content: `${index}` }));
  await chat.addItems(items);
  for (const item of items.toReversed()) expect(await chat.popItem()).toEqual(item);
});

test("it also serves as a plain session", async () => {
  const { chat, agent, sent, roles } = await stage(() => "Hi.");
  for (const text of ["One", "Two"]) await run(agent, text, { session: chat });
  expect(sent[1].messages.map(textOf)).toEqual(["One", "Hi.", "Two"]);
  expect(await roles()).toHaveLength(4);
});

test("a paused run goes on after its message has been summarised", async () => {
  const tools = [toolOf("look", () => filler(500)), toolOf("pay", () => "paid", true)];
  const { say, agent, chat, sessions, roles, sent } = await stage([calls("look"), calls("pay"), "Done."], tools);
  const state = await RunState.fromString(agent, String((await say("Pay.")).run?.state));
  await sessions.open("chat").compact();
  expect((await sessions.open("chat").status()).messageCount).toBe(1);
  state.approve(state.getInterruptions()[0]);
  expect((await chat.turn(state, (options) => run(agent, state, options))).text).toBe("Done.");
  expect(sent[2].messages.at(-1)).toMatchObject({ role: "toolResult", content: [{ text: "paid" }] });
  expect(await roles()).toEqual([...ROUND, "toolResult", "assistant"]);
});

test("what an error handler answers is the turn's answer", async () => {
  const { chat, agent } = await stage([toolCallAnswer(toolCall("look", {}))], [toolOf("look", () => "seen")]);
  const errorHandlers = { maxTurns: () => ({ finalOutput: "Too long." }) };
  const result = await chat.turn("Go", (options) => run(agent, "Go", { ...options, maxTurns: 1, errorHandlers }));
  expect(result.text).toBe("Too long.");
});
