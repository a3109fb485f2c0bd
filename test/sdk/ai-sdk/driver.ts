import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { isStepCount, tool } from "ai";
import { aiSdkLlm, generateTurn, streamTurn } from "threadkeep/ai-sdk";
import { z } from "zod";
import type { Driver } from "../support/driver.js";

const provider = (baseURL: string) => createOpenAICompatible({ name: "test", baseURL, includeUsage: true });

export default {
  summariser: (baseURL) => aiSdkLlm(provider(baseURL)("summary")),
  agent({ baseURL, sessions, stream, lookup }) {
    const agent = {
      model: provider(baseURL)("agent"),
      tools: { lookup: tool({ inputSchema: z.object({ query: z.string() }), execute: ({ query }) => lookup(query) }) },
      stopWhen: isStepCount(30),
    };
    return async (prompt) => {
      const result = await (stream ? streamTurn : generateTurn)(sessions, "chat", { ...agent, prompt });
      await result.turn;
      return result.text;
    };
  },
} satisfies Driver;
