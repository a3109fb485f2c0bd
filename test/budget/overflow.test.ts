import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { exchanges, filler, harness, image, labelsIn, textIn, toolRound } from "../support/harness.js";

const tooLong = new Error("context length exceeded");
const picture = (bytes) => ({ role: "user", content: [{ type: "text", text: "Look" }, image(bytes)] });

describe("a refusal", () => {
  test.each([
    "ValidationException: Input is too long for requested model.",
    "ollama error: context length exceeded",
    "the request exceeds the available context size, try increasing it",
    "输入长度超过了模型的最大上下文长度",
  ])("error-classification: %s compacts and retries", async (wording) => {
    const { session, say, events } = harness({ reply: [new Error(wording), "Here."] });
    await session.append(exchanges(8, 250));
    expect(await say("Hi")).toMatchObject({ text: "Here." });
    expect(events).toMatchObject([
      { name: "overflow", kind: "tokens", attempt: 1 },
      { name: "before_compaction", trigger: "overflow" },
      { name: "after_compaction", trigger: "overflow" },
      { name: "fit", route: "compact", trigger: "overflow" },
    ]);
  });

  test("error-classification: a rate limit never compacts", async () => {
    const limited = Object.assign(new Error("Rate limit reached: too many tokens per minute"), { status: 429 });
    const { session, say, events } = harness({ reply: [limited] });
    await session.append(exchanges(8, 250));
    await expect(say("Hi")).rejects.toBe(limited);
    expect(events).toEqual([]);
  });

  test("error-classification: the host can add its own wordings", async () => {
    const { session, say } = harness({
      reply: [new Error("E17"), tooLong, "Here."],
      classifyError: (error) => (error.message === "E17" ? { kind: "tokens" } : undefined),
    });
    await session.append(exchanges(8, 250));
    expect(await say("Hi")).toMatchObject({ text: "Here." });
  });

  test("non-idempotent-retry: the input is stored once and no tool runs again", async () => {
    const { session, sessions, provider, sent } = harness({
      reply: [toolCallAnswer(toolCall("pay", {}, "c")), tooLong, tooLong, "Paid."],
    });
    await session.append(exchanges(8, 250));
    let runs = 0;
    await sessions.turn("chat", "Pay the bill", async (turn) => {
      while ((await turn.step(provider)).stopReason === "toolUse")
        await turn.append({ role: "toolResult", toolCallId: "c", content: `Receipt ${++runs}` });
    });
    expect(runs).toBe(1);
    expect((await session.history()).filter((entry) => entry.message?.content === "Pay the bill")).toHaveLength(1);
    expect(textIn(sent[3])).toContain("Receipt 1");
  });

  test("that outlasts three recoveries gives advice, and the session goes on", async () => {
    const { session, say, sent } = harness({ reply: [tooLong, tooLong, tooLong, tooLong, "Back."] });
    await session.append(exchanges(8, 250));
    const { sessionId } = await session.status();
    const failure = { code: "CONTEXT_OVERFLOW", cause: tooLong, message: expect.stringMatching(/\/compact.*\/new/) };
    await expect(say("Hi")).rejects.toMatchObject(failure);
    const sizes = sent.map((request) => textIn(request).length);
    expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
    expect(await say("Again")).toMatchObject({ text: "Back.", sessionId });
  });

  test("that states a smaller window is believed from then on", async () => {
    const { say, session, provider } = harness({ window: 64_000, provider: { contextWindow: 8000 } });
    for (let turn = 0; turn < 30; turn++) await say(filler(900));
    expect(provider.stats.refusedForSize).toBe(1);
    expect((await session.status()).contextWindow).toBe(8000);
  });

  test("that counts the room for the answer does not make the prompt seem larger", async () => {
    const model = { id: "test/model", contextWindow: 8000, maxOutputTokens: 8000 };
    const { say, eventsNamed } = harness({ model, provider: { tokenRatio: 2 } });
    expect(await say(filler(1500))).toMatchObject({ kind: "reply" });
    expect(eventsNamed("overflow")).toHaveLength(1);
  });

  test("can be handled by hand with prepare, recover and record", async () => {
    const { session } = harness();
    await session.append([...exchanges(8, 250), { role: "user", content: "Hi" }]);
    const first = await session.prepare({ system: "Be brief" });
    const second = await session.recover(tooLong);
    expect(second.system).toBe("Be brief");
    expect(second.messages.length).toBeLessThan(first.messages.length);
    const other = new Error("401 Unauthorized");
    await expect(session.recover(other)).rejects.toBe(other);
    await session.record(textAnswer("Hello"));
    expect(textIn(await session.context())).toMatch(/Hi\nHello$/);
  });

  test("is not retried once text has reached the user, but room is made for the next request", async () => {
    const { session } = harness();
    await session.append([...exchanges(8, 250), { role: "user", content: "Hi" }]);
    const first = await session.prepare();
    session.markDelivered();
    await expect(session.recover(tooLong)).rejects.toBe(tooLong);
    expect((await session.prepare()).messages.length).toBeLessThan(first.messages.length);
  });

  test.each([
    ["stated", 1_000_000, 0],
    ["learned from a refusal", undefined, 2],
  ])("byte-limit: old media goes first when the limit is %s", async (_how, maxRequestBytes, mostRefusals) => {
    const { sessions, sent, session, provider, summariser, eventsNamed } = harness({
      window: 1_000_000,
      model: { id: "test/model", contextWindow: 1_000_000, maxRequestBytes },
      provider: { maxRequestBytes: 1_000_000 },
      reply: () => toolCallAnswer(toolCall("look")),
    });
    // In one turn, so that the clean-up of earlier turns' images does not come first.
    await sessions.turn("chat", "Look at these.", async (turn) => {
      for (let count = 0; count < 10; count++) {
        await turn.append([
          toolCallAnswer(toolCall("look", {}, `c${count}`)),
          { ...picture(200_000), role: "toolResult", toolCallId: `c${count}` },
        ]);
        await turn.step(provider);
      }
    });
    expect(sent.every(({ messages }) => messages.at(-1).content[1].type === "image")).toBe(true);
    expect(new Set(eventsNamed("fit").map(({ route }) => route))).toEqual(new Set(["drop-media"]));
    expect(provider.stats.refusedForSize).toBeLessThanOrEqual(mostRefusals);
    await session.compact();
    expect(JSON.stringify(summariser.requests).length).toBeLessThan(10_000);
  });
});

describe("making a request fit", () => {
  test("late-check: fifty rounds in one turn are checked before every call", async () => {
    const { sessions, provider, sent, eventsNamed } = harness({
      window: 100_000,
      reply: (_request, index) => (index < 50 ? toolCallAnswer(toolCall("read", {}, `c${index}`)) : "Done."),
    });
    await sessions.turn("chat", "Read all fifty", async (session) => {
      for (let round = 0; (await session.step(provider)).stopReason === "toolUse"; round++)
        await session.append({ role: "toolResult", toolCallId: `c${round}`, content: filler(3000) });
    });
    expect(provider.stats).toEqual({ accepted: 51, refusedForSize: 0, invalid: 0 });
    expect(eventsNamed("fit")[0]).toMatchObject({ route: "compact", trigger: "precheck" });
    expect(textIn(sent[50])).toContain("Read all fifty");
  });

  test("over-pruning: old content goes before the newest result is touched", async () => {
    const { session } = harness();
    await session.append([...exchanges(8, 250), { role: "user", content: "Read" }, ...toolRound(filler(4500, "new"))]);
    expect(textIn(await session.prepare())).toContain(filler(4500, "new"));
  });

  test("over-pruning: a result that could never fit keeps both ends around a marker", async () => {
    const { session } = harness();
    await session.append([{ role: "user", content: "Read" }, ...toolRound(`${filler(20_000, "new")}the end`)]);
    expect(textIn(await session.prepare())).toMatch(/<new>.*\n.*left out.*\n.*the end$/);
    expect(JSON.stringify(await session.history())).toContain(filler(20_000, "new"));
  });

  test("over-pruning: the text beside an image is not cut to pay for the image", async () => {
    const { session } = harness();
    const [call, result] = toolRound("");
    const screenshot = { ...result, content: [{ type: "text", text: filler(200, "page") }, image(400)] };
    await session.append([...exchanges(6, 450), { role: "user", content: "Look" }, call, screenshot]);
    await session.append([textAnswer("Seen."), { role: "user", content: "Next" }]);
    await session.prepare();
    expect(JSON.stringify(await session.history())).not.toContain('"op":"shorten"');
  });

  test.each(["", "a"])("broken-unicode: shortening cuts between characters (offset %j)", async (offset) => {
    const { session } = harness();
    const result = `${offset}${"🎉".repeat(20_000)}${offset}`;
    await session.append([{ role: "user", content: "Half \ud83d" }, ...toolRound(result)]);
    const [question, , shortened] = (await session.prepare()).messages.map((one) => textIn({ messages: [one] }));
    expect(question).toBe("Half \ufffd");
    expect(shortened).toMatch(/^a?🎉+\n.*\n🎉+a?$/u);
  });

  test("a call whose arguments cannot be shortened is summarised, even if it never got a result", async () => {
    const { session, provider, summariser } = harness();
    const call = toolCall("plot", { points: Array.from({ length: 9000 }, (_, index) => index) });
    await session.append([{ role: "user", content: "Plot it" }, toolCallAnswer(call)]);
    await session.step(provider);
    expect(textIn(...summariser.requests)).toContain("8998,8999");
  });

  test.each([true, false])("a message larger than the window fails alone (compaction %s)", async (enabled) => {
    const { say, session, sent, summariser } = harness({ compaction: { enabled } });
    await session.append(exchanges(2, 100));
    for (const _ of [1, 2, 3, 4])
      await expect(say(filler(20_000))).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
    expect(summariser.requests).toEqual([]);
    expect(await say(filler(5, "small"))).toMatchObject({ kind: "reply" });
    expect(labelsIn(sent[0]).at(-1)).toBe("small");
    expect(await say("And another")).toMatchObject({ kind: "reply" });
  });

  test("with compaction off, a full history is an error that says how to go on", async () => {
    const { say, session } = harness({ compaction: { enabled: false } });
    await session.append(exchanges(60, 100));
    await expect(say("Hi")).rejects.toThrow(/compaction\.enabled/);
    await session.compact();
    expect(await say("Hi")).toMatchObject({ kind: "reply" });
  });
});
