import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Agent, OpenAIProvider, Runner } from "@openai/agents";
import { isStepCount } from "ai";
import { createAgent } from "langchain";
import {
  type Llm,
  type LlmRequest,
  recallTools,
  runRecallTool,
  type SessionManager,
  textOf,
  toolCallsOf,
} from "threadkeep";
import * as aiSdk from "threadkeep/ai-sdk";
import * as langchain from "threadkeep/langchain";
import * as agents from "threadkeep/openai-agents";
import { scriptedLlm, strictProvider, toolCall, toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import { makeLlm as anthropic } from "../sdk/anthropic/driver.js";
import { chatModel } from "../sdk/langchain/driver.js";
import { makeLlm as openai } from "../sdk/openai/chat-driver.js";
import { anthropicProtocol } from "../sdk/support/anthropic-protocol.js";
import { chatProtocol } from "../sdk/support/chat-protocol.js";
import { wireServer } from "../sdk/support/wire-server.js";
import { cheapCount, exchanges, filler, harness, textIn, toolRound } from "../support/harness.js";
import { png } from "../support/media-files.js";

type Host = (baseURL: string, sessions: SessionManager) => (chat: string) => Promise<unknown>;

const plain =
  (makeLlm: (baseURL: string) => Llm): Host =>
  (baseURL, sessions) =>
  (chat) =>
    sessions.turn(chat, "Go.", async (session) => {
      for (;;) {
        const calls = toolCallsOf(await session.step(makeLlm(baseURL), { tools: recallTools() }));
        if (calls.length === 0) return;
        for (const call of calls) await session.append((await runRecallTool(session, call)) ?? []);
      }
    });

const HOSTS: Record<string, Host> = {
  Anthropic: plain((baseURL) => anthropic(baseURL, { params: { max_tokens: 1000 } })),
  OpenAI: plain(openai),
  "AI SDK": (baseURL, sessions) => {
    const model = createOpenAICompatible({ name: "test", baseURL })("agent");
    const settings = { model, tools: aiSdk.recallTools(), stopWhen: isStepCount(9), prompt: "Go." };
    return (chat) => aiSdk.generateTurn(sessions, chat, settings);
  },
  "OpenAI Agents": (baseURL, sessions) => {
    const provider = new OpenAIProvider({ baseURL, apiKey: "none", useResponses: false });
    const runner = new Runner({ modelProvider: agents.threadkeepProvider(provider), tracingDisabled: true });
    const agent = new Agent({ name: "Clerk", model: "agent", tools: agents.recallTools() });
    return (chat) =>
      new agents.ThreadkeepSession(sessions, chat).turn("Go.", (options) => runner.run(agent, "Go.", options));
  },
  LangChain: (baseURL, sessions) => {
    const agent = createAgent({
      model: chatModel(baseURL, "agent"),
      tools: langchain.recallTools(),
      middleware: [langchain.threadkeepMiddleware()],
    });
    return (chat) =>
      sessions.turn(
        chat,
        "Go.",
        async (session) => void (await agent.invoke({ messages: "Go." }, { configurable: { session } })),
      );
  },
};

/** Compacts, searches, makes two mistakes, recalls the first hit, and repeats what it read. */
function investigate({ messages }: LlmRequest) {
  const results = messages.filter(({ role }) => role === "toolResult").map(textOf);
  const call = [
    toolCall("compact_conversation"),
    toolCall("search_conversation", { query: "gate code" }),
    toolCall("recall_message", { id: 7 }),
    toolCall("recall_message", { id: "nothing" }),
    toolCall("recall_message", { id: results[1]?.match(/^id (\w+)/)?.[1] }),
  ][results.length];
  return call ? toolCallAnswer(call) : "Done.";
}

test.each(Object.keys(HOSTS))("%s: one set of tools serves two chats at once, each from its own past", async (name) => {
  const { sessions } = harness({ compaction: { truncateAfterCompaction: true } });
  const provider = strictProvider({ contextWindow: 8000, countTokens: cheapCount, reply: scriptedLlm(investigate) });
  const { baseURL } = await wireServer(name === "Anthropic" ? anthropicProtocol : chatProtocol, provider);
  const chats = ["north", "south"];
  for (const chat of chats)
    await sessions.open(chat).append([{ role: "user", content: `The gate code is ${chat}-77.` }, ...exchanges(8, 200)]);
  await Promise.all(chats.map(HOSTS[name](baseURL, sessions)));
  for (const chat of chats) {
    const session = sessions.open(chat);
    const { messages } = await session.context();
    const results = messages.filter((message) => message.role === "toolResult");
    expect(results.map(textOf)).toEqual([
      "The older messages are now a summary.",
      expect.stringMatching(new RegExp(`^id \\w{8}, user, \\S+ "The gate code is ${chat}-77."$`)),
      expect.stringMatching(/invalid|error/i),
      expect.stringContaining("has no message"),
      expect.stringContaining(`page 1 of 1:\nThe gate code is ${chat}-77.`),
    ]);
    if (name !== "OpenAI Agents")
      expect(results.map(({ isError }) => Boolean(isError))).toEqual([false, false, true, true, false]);
    expect(textIn({ messages })).toContain("<a7>");
    expect(await session.search("gate code")).toHaveLength(1);
  }
  expect(provider.stats.invalid).toBe(0);
});

test.each([true, false])("a placeholder says how to recall only if the tools are there: %s", async (present) => {
  const { session, say, sent } = harness({ window: 4000 });
  const original = filler(9000);
  await session.append([{ role: "user", content: "Read it." }, ...toolRound(original)]);
  await say("And?", { tools: present ? recallTools() : [] });
  const id = textIn(...sent).match(/recall_message id (\w+)/)?.[1];
  expect(id !== undefined).toBe(present);
  if (!id) return;
  expect((await session.recall(id, { pageLength: 50_000 })).text).toBe(original);
  const result = await runRecallTool(session, toolCall("recall_message", { id, page: null }));
  expect(result?.isError).toBe(false);
  expect(cheapCount(JSON.stringify(result?.content))).toBeLessThan(400);
});

test.each(Object.keys(HOSTS))("%s: a recalled message comes with its image and its speaker", async (name) => {
  const { sessions } = harness();
  const session = sessions.open("chat");
  const photo = { type: "image", data: png(64, 64), mimeType: "image/png" };
  const content = [{ type: "text", text: "My receipt." }, photo];
  const [id] = await session.append([{ role: "user", speaker: "Ann", content }, ...exchanges(2, 20)]);
  await session.compact();
  const model = scriptedLlm([toolCallAnswer(toolCall("recall_message", { id })), "Done."]);
  const provider = strictProvider({ contextWindow: 8000, countTokens: cheapCount, reply: model });
  const { baseURL } = await wireServer(name === "Anthropic" ? anthropicProtocol : chatProtocol, provider);
  await HOSTS[name](baseURL, sessions)("chat");
  const [before, after] = model.requests;
  expect(JSON.stringify(before.messages)).not.toContain(photo.data);
  expect(JSON.stringify(after.messages)).toContain(photo.data);
  expect(textIn(after)).toContain('user "Ann"');
  expect(textIn(after)).not.toContain(photo.data);
});

test("images are spread over pages, and those that a provider would refuse are left out", async () => {
  const { session } = harness({ window: 8000 });
  const images = [png(10, 10), png(9000, 10), png(20, 20)].map((data) => ({
    type: "image",
    data,
    mimeType: "image/png",
  }));
  const [id] = await session.append({ role: "user", content: [...images, { ...images[0], mimeType: "image/tiff" }] });
  const page = (page: number) => runRecallTool(session, toolCall("recall_message", { id, page }));
  expect((await page(1))?.content).toEqual([
    { type: "text", text: expect.stringContaining("page 1 of 2 (2 of its images cannot be shown)") },
    images[0],
  ]);
  expect((await page(2))?.content.slice(1)).toEqual([images[2]]);
  expect((await page(3))?.isError).toBe(true);
});
