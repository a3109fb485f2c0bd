import { classifyProviderError } from "threadkeep";
import { scriptedLlm, strictProvider, testClock, textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test, vi } from "vitest";

const user = (content = "Hello") => ({ role: "user", content });
const calls = (...ids) => toolCallAnswer(...ids.map((id) => toolCall("read", {}, id)));
const result = (toolCallId) => ({ role: "toolResult", toolCallId, content: [{ type: "text", text: "done" }] });
const image = { type: "image", data: "AAAA", mimeType: "image/png" };
const request = (messages = [user()], rest = {}) => ({
  model: "test/model",
  purpose: "reply",
  signal: new AbortController().signal,
  messages,
  ...rest,
});
const countTokens = (text) => text.length;
const badArgument = expect.objectContaining({ code: "INVALID_ARGUMENT" });

describe("scriptedLlm", () => {
  test("plays each kind of step in order, then says that the script ran out", async () => {
    const error = new Error("down");
    const llm = scriptedLlm(["one", { role: "assistant", content: [toolCall("read")] }, error, (_, i) => `call ${i}`]);
    expect(await llm(request())).toEqual(textAnswer("one"));
    expect((await llm(request())).stopReason).toBe("toolUse");
    await expect(llm(request())).rejects.toBe(error);
    expect(await llm(request())).toEqual(textAnswer("call 3"));
    await expect(llm(request())).rejects.toThrow(/ran out: it has 4 .* call 5/);
  });

  test("records requests as they arrived", async () => {
    const llm = scriptedLlm(({ messages }) => messages.pop().content);
    expect(await llm(request())).toEqual(textAnswer("Hello"));
    expect(llm.requests.map(({ messages }) => messages)).toEqual([[user()]]);
  });

  test("refuses what is no script or no answer", async () => {
    expect(() => scriptedLlm("Hello")).toThrow(badArgument);
    await expect(scriptedLlm(() => {})(request())).rejects.toEqual(badArgument);
  });
});

test("testClock moves only when told to, and only to real times", () => {
  const { now, advance, set } = testClock(1000);
  advance(500);
  expect(() => advance("1h")).toThrow(badArgument);
  expect(() => set("soon")).toThrow(badArgument);
  expect(now()).toBe(1500);
  set("1970-01-02T00:00:00Z");
  expect(now()).toBe(86_400_000);
});

describe("strictProvider", () => {
  test("accepts a request that fills the window exactly, and refuses one token more", async () => {
    const llm = strictProvider({ contextWindow: 100, countTokens, reply: ["Hi"] });
    const refusal = (...args) => llm(request(...args)).catch(classifyProviderError);
    expect(await refusal([user()], { maxTokens: 92 })).toEqual({ kind: "tokens", attempted: 101, limit: 100 });
    expect(await refusal([user("x".repeat(97))])).toEqual({ kind: "tokens", attempted: 101, limit: 100 });
    expect((await llm(request([user()], { maxTokens: 91 }))).usage).toMatchObject({ input: 9, output: 2 });
    expect(llm.stats).toEqual({ accepted: 1, refusedForSize: 2, invalid: 0 });
  });

  test("counts the system prompt, tools and images, and each text once", async () => {
    const counter = vi.fn(countTokens);
    const llm = strictProvider({ contextWindow: 5000, countTokens: counter, tokenRatio: 2 });
    const full = request([user([image])], { system: "Be brief", tools: [{ name: "a" }] });
    await llm(full);
    expect((await llm(full)).usage.input).toBe(2 * (4 + 8 + '{"name":"a"}'.length + 4) + 1000);
    expect(counter.mock.calls.flat()).toEqual(["Be brief", '{"name":"a"}', "OK."]);
  });

  test.each([{ maxImages: 1 }, { maxRequestBytes: 100 }])("refuses a request over %j", async (limit) => {
    const llm = strictProvider({ contextWindow: 5000, ...limit });
    expect(await llm(request([user([image, image])])).catch(classifyProviderError)).toEqual({ kind: "bytes" });
    expect(await llm(request())).toMatchObject(textAnswer("OK."));
  });

  test("accepts parallel results in any order", async () => {
    const llm = strictProvider({ contextWindow: 5000 });
    await llm(request([user(), calls("a", "b"), result("b"), result("a"), user()]));
    expect(llm.stats.accepted).toBe(1);
  });

  test.each([
    ["at least one", []],
    ["unknown role", [user(), { role: "custom", content: "x" }]],
    ["empty", [user([])]],
    ["blank", [user(" \n")]],
    ["surrogate", [user(), toolCallAnswer(toolCall("read", { path: ["\ud83d"] }, "a")), result("a")]],
    ["start with a user", [textAnswer("Hi"), user()]],
    ["end with an assistant", [user(), textAnswer("Hi")]],
    ["unique", [user(), calls("a"), result("a"), calls("a"), result("a")]],
    ["without a result", [user(), calls("a", "b"), result("a")]],
    ["immediately after", [user(), calls("a"), user(), result("a")]],
    ["no open call", [user(), result("a")]],
    ["no open call", [user(), calls("a"), result("a"), result("a")]],
  ])("refuses an invalid request: %s", async (complaint, messages) => {
    const llm = strictProvider({ contextWindow: 5000 });
    const error = await llm(request(messages)).catch((thrown) => thrown);
    expect(error).toMatchObject({ status: 400, message: expect.stringContaining(complaint) });
    expect(classifyProviderError(error).kind).toBe("other");
    expect(llm.stats).toEqual({ accepted: 0, refusedForSize: 0, invalid: 1 });
  });

  test("rejects with the signal's reason, during a reply and before one", async () => {
    const llm = strictProvider({ contextWindow: 5000, reply: () => new Promise(() => {}) });
    const controller = new AbortController();
    const asked = request([user()], { signal: controller.signal });
    const pending = llm(asked);
    controller.abort("stop");
    await expect(pending).rejects.toBe("stop");
    await expect(llm(asked)).rejects.toBe("stop");
  });

  test("needs a window", () => expect(() => strictProvider({})).toThrow(/contextWindow/));
});
