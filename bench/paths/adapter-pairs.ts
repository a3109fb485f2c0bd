import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { ChatOpenAI } from "@langchain/openai";
import { Agent, assistant, OpenAIChatCompletionsModel, Runner, user } from "@openai/agents";
import { generateText } from "ai";
import { createAgent } from "langchain";
import OpenAI from "openai";
import type { Llm, SessionManager } from "threadkeep";
import { generateTurn } from "threadkeep/ai-sdk";
import { anthropicLlm } from "threadkeep/anthropic";
import { threadkeepMiddleware } from "threadkeep/langchain";
import { openaiLlm, openaiResponsesLlm } from "threadkeep/openai";
import { ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";

export type Chat = Array<{ role: "user"; content: string } | { role: "assistant"; content: string }>;

/** One step with the same history: held by the host, and held by Threadkeep. */
interface Pair {
  bare(messages: Chat): Promise<unknown>;
  ours(sessions: SessionManager): Promise<{ text: string }>;
}

export const [QUESTION, ANSWER] = ["And then?", "Done."];

const message = { id: "msg_1", type: "message", role: "assistant" };
const ANSWERS: Record<string, object> = {
  completions: { choices: [{ index: 0, message: { role: "assistant", content: ANSWER }, finish_reason: "stop" }] },
  responses: {
    status: "completed",
    output: [{ ...message, content: [{ type: "output_text", text: ANSWER, annotations: [] }] }],
  },
  messages: { ...message, content: [{ type: "text", text: ANSWER }], stop_reason: "end_turn", usage: {} },
};

/** Every client gets this `fetch`, so no request leaves the process. */
const fetch = async (url: unknown): Promise<Response> =>
  Response.json({ id: "1", model: "m", ...ANSWERS[String(url).split("/").at(-1) ?? ""] });
const client = { apiKey: "none", baseURL: "http://127.0.0.1/v1", fetch };

export function pairs(): Record<string, Pair> {
  const [openai, anthropic] = [new OpenAI(client), new Anthropic(client)];
  const sdkModel = createOpenAI(client).chat("m");
  const chatModel = new ChatOpenAI({ model: "m", apiKey: client.apiKey, configuration: client });
  const bareGraph = createAgent({ model: chatModel, tools: [] });
  const graph = createAgent({ model: chatModel, tools: [], middleware: [threadkeepMiddleware()] });
  const agentsModel = new OpenAIChatCompletionsModel(openai as never, "m");
  const bareAgent = new Agent({ name: "Bare", model: agentsModel });
  const agent = new Agent({ name: "Ours", model: threadkeepModel(agentsModel) });
  const runner = new Runner({ tracingDisabled: true });
  const stepWith =
    (llm: Llm): Pair["ours"] =>
    (sessions) =>
      sessions.turn("chat", QUESTION, (session) => session.step(llm));
  return {
    "OpenAI chat": {
      bare: (messages) => openai.chat.completions.create({ model: "m", messages }),
      ours: stepWith(openaiLlm(openai)),
    },
    "OpenAI responses": {
      bare: (input) => openai.responses.create({ model: "m", input }),
      ours: stepWith(openaiResponsesLlm(openai)),
    },
    Anthropic: {
      bare: (messages) => anthropic.messages.create({ model: "m", max_tokens: 1024, messages }),
      ours: stepWith(anthropicLlm(anthropic)),
    },
    "AI SDK": {
      bare: (messages) => generateText({ model: sdkModel, messages }),
      ours: (sessions) => generateTurn(sessions, "chat", { model: sdkModel, prompt: QUESTION }),
    },
    LangChain: {
      bare: (messages) => bareGraph.invoke({ messages }),
      ours: (sessions) =>
        sessions.turn("chat", QUESTION, (session) =>
          graph.invoke({ messages: QUESTION }, { configurable: { session } }),
        ),
    },
    "OpenAI Agents": {
      bare: (messages) =>
        runner.run(
          bareAgent,
          messages.map(({ role, content }) => (role === "user" ? user : assistant)(content)),
        ),
      ours: (sessions) =>
        new ThreadkeepSession(sessions, "chat").turn(QUESTION, (options) => runner.run(agent, QUESTION, options)),
    },
  };
}
