import { Command } from "@langchain/langgraph";
import { createAgent } from "langchain";
import {
  createSessionManager,
  type LlmRequest,
  memoryStorage,
  type Session,
  type TurnOptions,
  textOf,
} from "threadkeep";
import { threadkeepMiddleware } from "threadkeep/langchain";
import { type Script, scriptedLlm, toolCall, toolCallAnswer } from "threadkeep/testing";
import { onTestFinished, vi } from "vitest";
import { chatProtocol } from "../support/chat-protocol.js";
import { countBytes } from "../support/driver.js";
import { wireServer } from "../support/wire-server.js";
import { chatModel, lookupTool } from "./driver.js";

const looksUpOnce = ({ messages }: LlmRequest) =>
  messages.at(-1)?.role === "user"
    ? toolCallAnswer(toolCall("lookup", { query: textOf(messages.at(-1) as never) }))
    : "Done.";

export async function stage(
  {
    reply = looksUpOnce as Script,
    body = (query: string): unknown => `Found ${query}`,
    protocol = chatProtocol,
    spec = {},
    manager = {},
    ...rest
  } = {} as Record<string, never>,
) {
  const llm = scriptedLlm(reply);
  const { baseURL } = await wireServer(protocol, llm);
  const model = chatModel(baseURL, "agent");
  const sessions = createSessionManager({
    commands: {},
    storage: memoryStorage(),
    model: { id: "test/agent", contextWindow: 8000, ...spec },
    llm: "offline",
    tokenCounter: countBytes,
    ...manager,
  });
  onTestFinished(() => sessions.close());
  const lookup = vi.fn(body);
  const agent = createAgent({ model, tools: [lookupTool(lookup)], middleware: [threadkeepMiddleware()], ...rest });
  const config = (session: Session) => ({ configurable: { session, thread_id: session.key } });
  const say = (text: string, { chat = "chat", messageId = undefined, ...run } = {}) =>
    sessions.turn(chat, text, (session) => agent.invoke({ messages: text }, { ...config(session), ...run }), {
      messageId,
      signal: run.signal,
    });
  const session = sessions.open("chat");
  const resume = (value: unknown) => agent.invoke(value ? new Command({ resume: value }) : null, config(session));
  const goOn = (input: Parameters<typeof agent.invoke>[0] = { messages: [] }, options: TurnOptions = {}) =>
    sessions.turn("chat", null, (session) => agent.invoke(input, config(session)), options);
  const roles = async () =>
    (await session.history()).flatMap((entry) => (entry.type === "message" ? entry.message.role : []));
  return { agent, sessions, session, say, goOn, resume, roles, config, lookup, model, baseURL, sent: llm.requests };
}
