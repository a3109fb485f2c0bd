import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { langchainLlm, threadkeepMiddleware } from "threadkeep/langchain";
import { z } from "zod";
import type { Driver } from "../support/driver.js";

for (const prefix of ["LANGSMITH", "LANGCHAIN"])
  for (const name of ["TRACING", "TRACING_V2"]) process.env[`${prefix}_${name}`] = "false";

export const chatModel = (baseURL: string, model: string, fields = {}) =>
  new ChatOpenAI({ model, apiKey: "none", maxRetries: 0, configuration: { baseURL }, ...fields });

export const lookupTool = (lookup: (query: string) => unknown) =>
  tool(({ query }) => lookup(query), {
    name: "lookup",
    description: "Looks up.",
    schema: z.object({ query: z.string() }),
  });

export default {
  agent({ baseURL, sessions, stream, lookup }) {
    const agent = createAgent({
      model: chatModel(baseURL, "agent"),
      tools: [lookupTool(lookup)],
      middleware: [threadkeepMiddleware()],
    });
    return async (text) => {
      let said = "";
      await sessions.turn("chat", text, async (session) => {
        const config = { configurable: { session }, recursionLimit: 60 };
        if (!stream) said = (await agent.invoke({ messages: text }, config)).messages.at(-1)?.text ?? "";
        else
          for await (const [chunk] of await agent.stream({ messages: text }, { ...config, streamMode: "messages" }))
            if (chunk.type === "ai") said += chunk.text;
      });
      return said;
    };
  },
  summariser: (baseURL) => langchainLlm(chatModel(baseURL, "summary")),
} satisfies Driver;
