import { createSessionManager, memoryStorage } from "threadkeep";
import { scriptedLlm } from "threadkeep/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { chatServer } from "../../support/chat-server.js";
import { filler, harness } from "../../support/harness.js";
import { makeLlm as anthropic } from "../anthropic/driver.js";
import { anthropicProtocol } from "../support/anthropic-protocol.js";
import { chatProtocol } from "../support/chat-protocol.js";
import { countBytes } from "../support/driver.js";
import { responsesProtocol } from "../support/responses-protocol.js";
import { wireServer } from "../support/wire-server.js";
import { makeLlm as chat } from "./chat-driver.js";
import { makeLlm as responses } from "./responses-driver.js";

const TEXT = "An answer of several pieces.";
const usage = { input: 7, output: 5, cacheRead: 0, cacheWrite: 0 };
const answer = { role: "assistant", content: [{ type: "text", text: TEXT }], usage };
const request = (rest = {}) => ({
  model: "a/b",
  purpose: "reply",
  messages: [{ role: "user", content: "Hi" }],
  ...rest,
});
const overflow = { type: "error", error: { message: "prompt is too long: 9000 tokens > 8000 maximum" } };

describe.each([
  ["Anthropic", anthropic, anthropicProtocol],
  ["Chat Completions", chat, chatProtocol],
  ["Responses", responses, responsesProtocol],
])("%s", (_, makeLlm, protocol) => {
  const events = protocol.events(answer).map(({ data }) => data);
  const firstText = events.findIndex((data) => JSON.stringify(data).includes("An answe"));

  async function setUp(options = {}) {
    const { baseURL } = await wireServer(protocol, async () => answer);
    const shown = [];
    return { shown, llm: makeLlm(baseURL, { onText: (text) => shown.push(text), ...options }) };
  }

  test.each([
    ["user", "NO_REPLY", ""],
    ["user", "All is well. NO_REPLY", "All is well."],
    ["user", "The answer is no", "The answer is no"],
    ["heartbeat", "HEARTBEAT_OK (read the private inbox)", ""],
  ])("in a %s's turn, onText gets of %j what is to be shown", async (source, text, expected) => {
    const { baseURL } = await wireServer(protocol, async () => ({ ...answer, content: [{ type: "text", text }] }));
    for (const stream of [true, false]) {
      const shown = [];
      const llm = makeLlm(baseURL, { stream, onText: (piece) => shown.push(piece) });
      await harness().sessions.turn("chat", "News?", (session) => session.step(llm), { source });
      expect(shown.join("")).toBe(expected);
    }
  });

  test.each([
    [{}, 4],
    [{ stream: false }, 1],
  ])("with %j a reply comes in %i pieces, with its usage", async (options, count) => {
    const { llm, shown } = await setUp(options);
    expect(await llm(request())).toMatchObject({ content: answer.content, usage, stopReason: "stop" });
    expect([shown.length, shown.join("")]).toEqual([count, TEXT]);
  });

  test.each(["summary", "memory"])("the text of a %s is not shown", async (purpose) => {
    const { llm, shown } = await setUp({ stream: true });
    expect((await llm(request({ purpose }))).content).toMatchObject(answer.content);
    expect(shown).toEqual([]);
  });

  test("an error from the callback, or the reason of an abort, ends the call", async () => {
    const failing = await setUp({ onText: () => Promise.reject(new Error("The chat is closed.")) });
    await expect(failing.llm(request())).rejects.toThrow("The chat is closed.");
    const controller = new AbortController();
    const { baseURL } = await chatServer(() => ({ events: events.slice(0, firstText + 1) }));
    const aborting = makeLlm(baseURL, { onText: () => controller.abort("stop") });
    await expect(aborting(request({ signal: controller.signal }))).rejects.toBe("stop");
  });

  test("a stream that breaks off is no answer", async () => {
    const { baseURL } = await chatServer(() => ({ events: events.slice(0, firstText + 1) }));
    await expect(makeLlm(baseURL, { stream: true })(request())).rejects.toThrow(/stream ended/);
  });

  test.each([
    ["before any text is retried", firstText, 2, TEXT],
    ["after some text is not retried", firstText + 1, 1, "An answe"],
  ])("an overflow %s", async (_, sent, calls, text) => {
    const whole = events.filter((data) => data !== "[DONE]");
    const { baseURL, bodies } = await chatServer(() => ({
      events: bodies.length === 1 ? [...events.slice(0, sent), overflow] : whole,
    }));
    const sessions = createSessionManager({
      storage: memoryStorage(),
      model: { id: "a/b", contextWindow: 20_000 },
      llm: scriptedLlm(() => "Notes."),
      tokenCounter: countBytes,
    });
    onTestFinished(() => sessions.close());
    for (let day = 0; day < 6; day++)
      await sessions.open("chat").append([
        { role: "user", content: filler(1000) },
        { role: "assistant", content: "Yes." },
      ]);
    let shown = "";
    const llm = makeLlm(baseURL, { onText: (piece) => (shown += piece) });
    const outcome = await sessions.turn("chat", "Go on.", (session) => session.step(llm)).catch((error) => error);
    expect([bodies.length, shown]).toEqual([calls, text]);
    expect(outcome.text ?? outcome.message).toMatch(calls === 2 ? TEXT : /too long/);
  });
});

test("Chat Completions asks for usage, and joins reasoning and calls that have no index", async () => {
  const deltas = [
    { reasoning_content: "H" },
    { reasoning_content: "m" },
    { tool_calls: [{ id: "a", function: { name: "read", arguments: '{"n":' } }] },
    { tool_calls: [{ function: { arguments: "1}" } }, { id: "b", function: { name: "list", arguments: "{}" } }] },
  ];
  const events = [...deltas.map((delta) => ({ choices: [{ delta }] })), { choices: [{ finish_reason: "stop" }] }];
  const { baseURL, bodies } = await chatServer(() => ({ events }));
  expect((await chat(baseURL, { stream: true })(request())).content).toEqual([
    { type: "thinking", thinking: "Hm", thinkingSignature: "reasoning_content" },
    { type: "toolCall", id: "a", name: "read", arguments: { n: 1 } },
    { type: "toolCall", id: "b", name: "list", arguments: {} },
  ]);
  expect(bodies[0].stream_options).toEqual({ include_usage: true });
});
