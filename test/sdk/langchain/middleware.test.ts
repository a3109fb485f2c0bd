import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createAgent, humanInTheLoopMiddleware, initChatModel, toolRetryMiddleware, toolStrategy } from "langchain";
import { createSessionManager, type LlmRequest, memoryStorage, textOf } from "threadkeep";
import { langchainLlm, threadkeepMiddleware } from "threadkeep/langchain";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { exchanges, textIn } from "../../support/harness.js";
import { chatProtocol } from "../support/chat-protocol.js";
import { countBytes } from "../support/driver.js";
import { chatModel } from "./driver.js";
import { stage } from "./stage.js";

const OVERFLOW = "This model's maximum context length is 8000 tokens. However, your messages resulted in 9000 tokens.";

const ROUND = ["user", "assistant", "toolResult", "assistant"];

test.each([false, true])("each message is stored and sent once, with a checkpointer: %s", async (checkpoints) => {
  const { say, roles, sent } = await stage({ checkpointer: checkpoints ? new MemorySaver() : undefined });
  await say("one");
  expect(await say("two")).toMatchObject({ kind: "reply", text: "Done." });
  expect(await roles()).toEqual([...ROUND, ...ROUND]);
  expect(sent[3].messages.map(textOf)).toEqual(["one", "", "Found one", "Done.", "two", "", "Found two"]);
});

test("concurrent runs of one agent stay apart", async () => {
  const { say, sessions } = await stage();
  const chats = ["a", "b", "c", "d"];
  await Promise.all(chats.map((chat) => say(chat, { chat })));
  for (const chat of chats)
    expect((await sessions.open(chat).context()).messages.map(textOf)).toEqual([chat, "", `Found ${chat}`, "Done."]);
});

test("duplicates and commands are answered without the model, and a reset hides the checkpointer's history", async () => {
  const { say, sent } = await stage({ checkpointer: new MemorySaver() });
  await say("one", { messageId: "m" });
  expect([(await say("one", { messageId: "m" })).kind, (await say("/status")).kind]).toEqual(["duplicate", "command"]);
  expect(sent).toHaveLength(2);
  await say("/new two");
  expect(textIn(sent[2])).toBe("two");
});

test("an aborted run's dangling call is closed, and the next turn runs", async () => {
  const controller = new AbortController();
  const { say, sent, lookup } = await stage({ checkpointer: new MemorySaver() });
  lookup.mockImplementationOnce(() => new Promise(() => controller.abort(new Error("Stop."))));
  await expect(say("one", { signal: controller.signal })).rejects.toThrow("Stop.");
  await say("two");
  expect(textIn(sent[1])).toMatch(/one[\s\S]*interrupted[\s\S]*two/);
});

test("a run that throws frees its conversation", async () => {
  const { say } = await stage();
  await expect(say("one", { recursionLimit: 1 })).rejects.toThrow(/Recursion limit/);
  expect((await say("two")).text).toBe("Done.");
});

test("a tool's error reaches the model, as it does without the middleware", async () => {
  const { say, session } = await stage({ body: () => Promise.reject(new Error("No such item.")) });
  expect((await say("one")).text).toBe("Done.");
  expect((await session.context()).messages[2]).toMatchObject({
    isError: true,
    content: [{ text: "Error: No such item." }],
  });
});

test("throwToolErrors lets a tool's error end the run", async () => {
  const { say } = await stage({
    body: () => Promise.reject(new Error("No such item.")),
    middleware: [threadkeepMiddleware({ throwToolErrors: true })],
  });
  await expect(say("one")).rejects.toThrow("No such item.");
});

test("only the last try of a retried tool is stored", async () => {
  const { say, lookup, roles, sent } = await stage({
    middleware: [threadkeepMiddleware(), toolRetryMiddleware({ initialDelayMs: 0 })],
  });
  lookup.mockRejectedValueOnce(new Error("Busy."));
  await say("one");
  expect(await roles()).toEqual(ROUND);
  expect(textIn(sent[1])).toContain("Found one");
});

test.each(["assistant", "toolResult"])("a failed write of the %s fails the run", async (role) => {
  const storage = memoryStorage();
  const { say, sent } = await stage({ manager: { storage } });
  const append = storage.appendLog.bind(storage);
  vi.spyOn(storage, "appendLog").mockImplementation((...args) =>
    JSON.stringify(args[1]).includes(role) ? Promise.reject(new Error("The disk is full.")) : append(...args),
  );
  await expect(say("one")).rejects.toThrow("The disk is full.");
  expect(sent).toHaveLength(1);
});

test("a graph that lost a stored result is resumed without running the tool again", async () => {
  const { agent, session, config, resume, lookup, roles } = await stage({ checkpointer: new MemorySaver() });
  await session.append({ role: "user", content: "one" });
  const append = session.append.bind(session);
  vi.spyOn(session, "append").mockImplementationOnce((messages) =>
    append(messages).then(() => Promise.reject(new Error("Crash."))),
  );
  await expect(agent.invoke({ messages: "one" }, config(session))).rejects.toThrow("Crash.");
  await resume(null);
  expect(lookup).toHaveBeenCalledOnce();
  expect(await roles()).toEqual(ROUND);
});

test.each([
  [{ type: "approve" }, /^Found one$/],
  [{ type: "reject", message: "Not today." }, /Not today/],
  [{ type: "edit", editedAction: { name: "lookup", args: { query: "other" } } }, /edited.*other[\s\S]*Found other/],
])("a call that waits for approval is not taken for an interrupted one: %j", async (decision, result) => {
  const interruptOn = { lookup: true };
  const middleware = [threadkeepMiddleware({ interruptOn }), humanInTheLoopMiddleware({ interruptOn })];
  const { say, goOn, session, roles, sent } = await stage({ checkpointer: new MemorySaver(), middleware });
  await say("one");
  expect((await session.context()).messages.map(({ role }) => role)).toEqual(["user", "assistant"]);
  await goOn(new Command({ resume: { decisions: [decision] } }));
  expect(textOf(sent[1].messages[2])).toMatch(result);
  expect(await roles()).toEqual(ROUND);
});

test("a tool's own interrupt pauses the run", async () => {
  const { say, resume, sent } = await stage({ checkpointer: new MemorySaver(), body: () => interrupt("Which?") });
  await say("one");
  await resume("The red one.");
  expect(sent[1].messages.map(textOf)).toEqual(["one", "", "The red one."]);
});

test("the result in a tool's Command is stored", async () => {
  const { say, sent, roles } = await stage({
    reply: [toolCallAnswer({ ...toolCall("lookup", { query: "q" }), id: "c1" }), "Done."],
    body: () => new Command({ update: { messages: [new ToolMessage({ tool_call_id: "c1", content: "Set." })] } }),
  });
  await say("one");
  expect(textIn(sent[1])).toContain("Set.");
  expect(await roles()).toEqual(ROUND);
});

test("a structured response is stored, with the objection to a first try", async () => {
  const { say, sent, roles } = await stage({
    reply: ({ tools, messages }: LlmRequest) =>
      toolCallAnswer(toolCall(tools?.at(-1)?.name ?? "", { n: messages.length > 1 ? 7 : "x" })),
    responseFormat: toolStrategy(z.object({ n: z.number() })),
  });
  expect((await say("one")).text).toContain('{"n":7}');
  expect(textIn(sent[1])).not.toContain("interrupted");
  expect(await roles()).toEqual([...ROUND, "toolResult", "assistant"]);
});

test("an agent that a tool calls does not write to the caller's session", async () => {
  const { say, lookup, model, roles, sent } = await stage({
    reply: [toolCallAnswer(toolCall("lookup", { query: "q" })), "Inner.", "Done."],
  });
  const inner = createAgent({ model, middleware: [threadkeepMiddleware()] });
  lookup.mockImplementation(async (query) => (await inner.invoke({ messages: query })).messages.at(-1)?.text);
  await say("one");
  expect(textIn(sent[1])).toBe("q");
  expect(await roles()).toEqual(ROUND);
});

test.each([
  ["messages", "", 2],
  ["messages", "Hello", 1],
  ["v3", "", 2],
  ["v3", "Hello", 1],
])("an overflow in a %s stream after the text %j makes %i calls", async (mode, text, calls) => {
  let failed = false;
  const events = (answer: never) => {
    if (failed) return chatProtocol.events(answer);
    failed = true;
    return [...chatProtocol.events(answer).slice(0, text ? 2 : 1), { data: chatProtocol.error(OVERFLOW) }];
  };
  const { agent, sessions, session, config, sent } = await stage({
    reply: () => "Hello",
    protocol: { ...chatProtocol, events },
  });
  await session.append(exchanges(5, 300));
  const turn = sessions.turn("chat", "one", async (session) => {
    if (mode === "v3")
      await (await agent.streamEvents({ messages: "one" }, { ...config(session), version: "v3" })).output;
    else for await (const _ of await agent.stream({ messages: "one" }, { ...config(session), streamMode: "messages" }));
  });
  expect(await turn.then(({ text }) => text, String)).toMatch(text ? "maximum context length" : "Hello");
  expect(sent).toHaveLength(calls);
});

test("a summary that is written in the middle of a run stays out of its events", async () => {
  const { agent, model, config } = await stage({
    reply: ({ tools }: LlmRequest) => (tools ? "Done." : "## Goal\nA summary."),
  });
  const sessions = createSessionManager({
    storage: memoryStorage(),
    model: { id: "test/agent", contextWindow: 8000 },
    llm: langchainLlm(model),
    tokenCounter: countBytes,
  });
  const session = sessions.open("chat");
  await session.append([...exchanges(10, 500), { role: "user", content: "one" }]);
  let streamed = "";
  for await (const { event, data } of agent.streamEvents({ messages: "one" }, config(session)))
    if (event === "on_chat_model_stream") streamed += data.chunk.text;
  expect(textIn(await session.context())).toContain("A summary.");
  expect(streamed).toBe("Done.");
  await sessions.close();
});

test("the request's maxTokens reaches the server, and the shared model is unchanged", async () => {
  const { agent, session, config, sent, model, baseURL } = await stage({ reply: () => "Done." });
  await session.append({ role: "user", content: "one" });
  const request = { ...(await session.prepare()), maxTokens: 77 };
  vi.spyOn(session, "step").mockImplementation((llm) => llm(request));
  await agent.invoke({ messages: "one" }, config(session));
  await langchainLlm(await initChatModel("openai:agent", { apiKey: "none", configuration: { baseURL } }))(request);
  await langchainLlm(chatModel(baseURL, "agent", { maxCompletionTokens: 20 }))({ ...request, tools: [{ name: "t" }] });
  await model.invoke("Hi");
  expect(sent.map(({ maxTokens }) => maxTokens)).toEqual([77, 77, 20, undefined]);
});

test("system messages in the input are sent once", async () => {
  const { agent, sessions, config, sent } = await stage({
    reply: () => "Done.",
    systemPrompt: "First.",
    checkpointer: new MemorySaver(),
  });
  for (const text of ["one", "two"])
    await sessions.turn("chat", text, (session) =>
      agent.invoke(
        {
          messages: [
            ["system", "Second."],
            ["user", text],
          ],
        },
        config(session),
      ),
    );
  expect(sent[1].system).toBe("First.\nSecond.");
});

test("a run without a session says what to do", async () => {
  const { agent } = await stage();
  await expect(agent.invoke({ messages: "one" })).rejects.toMatchObject({
    message: expect.stringContaining("sessions.turn"),
    code: "INVALID_ARGUMENT",
  });
});

test("arguments that the tool's schema refuses go back to the model", async () => {
  const { say, sent, roles } = await stage({ reply: [toolCallAnswer(toolCall("lookup", { query: 1 })), "Done."] });
  await say("one");
  expect(textIn(sent[1])).toContain("expected string");
  expect(await roles()).toEqual(ROUND);
});

test("a refusal is stored when the paused answer was streamed", async () => {
  const middleware = [threadkeepMiddleware(), humanInTheLoopMiddleware({ interruptOn: { lookup: true } })];
  const { agent, sessions, config, resume, sent } = await stage({ checkpointer: new MemorySaver(), middleware });
  await sessions.turn("chat", "one", async (session) => {
    for await (const _ of await agent.stream({ messages: "one" }, { ...config(session), streamMode: "messages" }));
  });
  await resume({ decisions: [{ type: "reject", message: "Not today." }] });
  expect(textOf(sent[1].messages[2])).toContain("Not today.");
});

test("thinking is turned off for a loop whose thinking was dropped", async () => {
  class Thinker extends FakeListChatModel {
    thinking = { type: "enabled" };
    async _generate() {
      return { generations: [{ text: "", message: new AIMessage(this.thinking.type) }] };
    }
  }
  const llm = langchainLlm(new Thinker({ responses: [] }));
  const request = await (await stage()).session.prepare();
  expect([await llm({ ...request, thinkingDropped: true }), await llm(request)].map(textOf)).toEqual([
    "disabled",
    "enabled",
  ]);
});
