import { createAnthropic } from "@ai-sdk/anthropic";
import { describe, expect, test } from "vitest";
import { filler } from "../../support/harness.js";
import { call, OVERFLOW, stage, text } from "./stage.js";

describe.each([false, true])("streaming: %s", (stream) => {
  test("each answer has the usage of its own call, not the sum over steps", async () => {
    const { say, stored } = stage(stream, [[call("a")]]);
    expect((await say("Go.")).usage.inputTokens).toBe(200);
    const usages = (await stored()).flatMap((message) => (message.role === "assistant" ? message.usage : []));
    expect(usages).toMatchObject(Array(2).fill({ input: 70, cacheRead: 30, output: 5 }));
  });

  test("no message is carried forward twice, even if call ids repeat", async () => {
    const { say, sent, roles } = stage(stream, [[call("a")], [call("a")]]);
    await say("Go.", { instructions: "Be brief." });
    expect(sent[2].prompt.map(({ role }) => role).join(" ")).toBe("system user assistant tool assistant tool");
    expect(sent[2].prompt.slice(4)).toMatchObject(Array(2).fill({ content: [{ toolCallId: "a_1" }] }));
    expect(await roles()).toBe("user assistant toolResult assistant toolResult assistant");
  });

  test("a result is stored before the next tool of the same answer starts", async () => {
    const { say, lookup, roles } = stage(stream, [[call("a"), call("b")]]);
    const seen: string[] = [];
    const tools = { lookup: { ...lookup, execute: async () => seen.push(await roles()) } };
    await say("Go.", { tools, toolCallConcurrency: 1 });
    expect(seen).toEqual(["user assistant", "user assistant toolResult"]);
  });

  test("a write that fails in a callback fails the turn, and no further tool runs", async () => {
    const { say, lookup, runs, errors } = stage(stream, [[call("a"), call("b")]]);
    const tools = {
      lookup: { ...lookup, toModelOutput: () => ({ type: "text", value: "x", providerOptions: { a: { b: 1n } } }) },
    };
    await expect(say("Go.", { tools, toolCallConcurrency: 1, stopWhen: () => true })).rejects.toMatchObject({
      code: "INVALID_MESSAGE",
    });
    expect(runs).toEqual(["a"]);
    expect(errors).toHaveLength(stream ? 1 : 0);
    expect((await say("Again.")).text).toBe("Done.");
  });

  test("a tool that throws and a call to an unknown tool are stored as errors", async () => {
    const { say, lookup, stored } = stage(stream, [[call("a"), call("b", "missing")]]);
    await say("Go.", { tools: { lookup: { ...lookup, execute: () => Promise.reject(new Error("Closed.")) } } });
    expect((await stored()).slice(2, 4)).toMatchObject([
      { toolCallId: "a", isError: true, content: [{ text: expect.stringContaining("Closed.") }] },
      { toolCallId: "b", isError: true },
    ]);
  });

  test("the host's callbacks and its choice of instructions still apply", async () => {
    const { say, sent } = stage(stream, [[call("a")]]);
    const log: string[] = [];
    const names = ["onToolExecutionStart", "onToolExecutionEnd", "onStepFinish"];
    const callbacks = Object.fromEntries(names.map((name) => [name, () => log.push(name)]));
    await say("Go.", { ...callbacks, prepareStep: () => ({ instructions: "Mine." }) });
    expect(log).toEqual([...names, "onStepFinish"]);
    expect(sent[1].prompt[0]).toMatchObject({ role: "system", content: "Mine." });
  });

  test("an overflow is retried unseen, and another error ends the turn", async () => {
    const down = new Error("The server is down.");
    const { say, errors } = stage(stream, [[text(filler(9000))], OVERFLOW, [text("Fits.")], down]);
    await say("One.");
    expect((await say("Two.")).text).toBe("Fits.");
    await expect(say("Three.")).rejects.toBe(down);
    expect(errors).toEqual(stream ? [down] : []);
    expect((await say("Four.")).text).toBe("Done.");
  });

  test("an abort frees the key though a tool never returns", async () => {
    const { say, lookup } = stage(stream, [[call("a")]]);
    const [controller, reason] = [new AbortController(), new Error("Stop.")];
    const tools = { lookup: { ...lookup, execute: () => new Promise(() => controller.abort(reason)) } };
    await expect(say("Go.", { tools, abortSignal: controller.signal })).rejects.toBe(reason);
    expect((await say("Again.")).text).toBe("Done.");
  });

  test("duplicates and commands are answered without the model", async () => {
    const { say, sent } = stage(stream);
    await say("Hello.", {}, { messageId: "1" });
    expect(await say("Hello.", {}, { messageId: "1" })).toMatchObject({
      text: "",
      content: [],
      turn: { kind: "duplicate", text: "Done.", deliver: false },
    });
    expect(await say("/status", { toolChoice: "required" })).toMatchObject({
      text: expect.stringContaining("test/agent"),
      turn: { kind: "command" },
    });
    expect(sent).toHaveLength(1);
  });

  test("a wait tool, whose late results the model would never see, is refused before anything is stored", async () => {
    const { say, lookup, sessions } = stage(stream);
    const pause = createAnthropic({ apiKey: "unused" }).tools.wait_20261101();
    await expect(say("Go.", { tools: { lookup, pause } })).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining('"pause"'),
    });
    expect(await sessions.list()).toEqual([]);
  });

  test("an unsupported option that is undefined counts as left out", async () => {
    expect((await stage(stream).say("Go.", { experimental_steering: undefined })).text).toBe("Done.");
  });

  test("a whole history, or messages from prepareStep, are refused", async () => {
    const { say, roles } = stage(stream);
    const prompt = ["a", "b"].map((content) => ({ role: "user", content }));
    await expect(say("", { prompt })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    expect(await roles()).toBe("");
    await expect(say("Go.", { prepareStep: () => ({ messages: prompt }) })).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
    });
  });

  test("maxTokens caps the answer with its thinking budget", async () => {
    const { say, sent } = stage(stream, [], { maxOutputTokens: 3000 });
    await say("One.");
    await say("Two.", { maxOutputTokens: 50 });
    await say("Three.", { providerOptions: { anthropic: { thinking: { type: "enabled", budgetTokens: 2000 } } } });
    expect(sent.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([3000, 50, 1000]);
  });

  test("thinking is turned off for a loop whose thinking was dropped", async () => {
    const unsigned = { type: "reasoning", text: "Hmm." };
    const { say, sent } = stage(stream, [[unsigned, call("a")]], { id: "anthropic/claude-sonnet-4-5" });
    await say("Go.", { providerOptions: { anthropic: { thinking: { type: "enabled" } } } });
    expect(sent.map(({ providerOptions }) => providerOptions?.anthropic.thinking)).toEqual([
      { type: "enabled" },
      { type: "disabled" },
    ]);
  });

  test("an empty reasoning part keeps its signature", async () => {
    const providerMetadata = { anthropic: { signature: "sig" } };
    const { say, sent } = stage(stream, [[{ type: "reasoning", text: "", providerMetadata }, call("a")]], {
      id: "anthropic/claude-sonnet-4-5",
    });
    await say("Go.");
    expect(sent[1].prompt[1].content[0]).toEqual({ type: "reasoning", text: "", providerOptions: providerMetadata });
  });

  test("another model is sent the signatures and item ids that its rules allow", async () => {
    const providerMetadata = { google: { thoughtSignature: "old" }, openai: { itemId: "fc_1" } };
    const { say, sent } = stage(stream, [
      [{ type: "reasoning", text: "Hmm." }, call("a", "lookup", { providerMetadata })],
    ]);
    await say("Go.");
    await say("More.", {}, { model: { id: "google/gemini-3-pro", contextWindow: 100_000 } });
    expect(sent[2].prompt[1].content).toHaveLength(1);
    expect(sent[2].prompt[1].content[0]).toHaveProperty("providerOptions", {
      google: { thoughtSignature: "skip_thought_signature_validator" },
      openai: {},
    });
  });

  test("a provider-executed tool keeps its call and result, and gets no stand-in", async () => {
    const result = { type: "tool-result", toolCallId: "s", toolName: "search", result: [{ page: 1 }] };
    const { say, sent } = stage(stream, [
      [call("s", "search", { providerExecuted: true, dynamic: true }), result, text("Found.")],
    ]);
    await say("Search.");
    await say("More.");
    expect(sent[1].prompt.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
    expect(sent[1].prompt[1].content).toMatchObject([
      { type: "tool-call", providerExecuted: true, input: { query: "s" } },
      { type: "tool-result", output: { type: "json", value: [{ page: 1 }] } },
      text("Found."),
    ]);
  });

  test("the result of a tool without execute is supplied in the next turn", async () => {
    const { say, sent, lookup } = stage(stream, [[call("a")]]);
    await say("Go.", { tools: { lookup: { ...lookup, execute: undefined } } });
    const result = {
      type: "tool-result",
      toolCallId: "a",
      toolName: "lookup",
      output: { type: "text", value: "Here." },
    };
    await say({ role: "tool", content: [result] });
    expect(sent[1].prompt[2].content).toEqual([result]);
  });
});
