import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import { agentsLlm, ThreadkeepSession, threadkeepProvider } from "threadkeep/openai-agents";
import { z } from "zod";
import type { Driver } from "../support/driver.js";

setTracingDisabled(true);

export function driverFor(useResponses: boolean): Driver {
  const providerAt = (baseURL: string) => new OpenAIProvider({ baseURL, apiKey: "none", useResponses });
  return {
    agent({ baseURL, sessions, stream, lookup }) {
      const parameters = z.object({ query: z.string() });
      const tools = [
        tool({ name: "lookup", description: "Looks up.", parameters, execute: ({ query }) => lookup(query) }),
      ];
      const agent = new Agent({ name: "Clerk", instructions: "Help.", model: "agent", tools });
      const runner = new Runner({ modelProvider: threadkeepProvider(providerAt(baseURL)), tracingDisabled: true });
      const chat = new ThreadkeepSession(sessions, "chat");
      return async (text) => {
        if (!stream)
          return (await chat.turn(text, (options) => runner.run(agent, text, { ...options, maxTurns: 30 }))).text;
        let shown = "";
        await chat.turn(text, async (options) => {
          const result = await runner.run(agent, text, { ...options, maxTurns: 30, stream: true });
          for await (const piece of result.toTextStream()) shown += piece;
          return result;
        });
        return shown;
      };
    },
    summariser: (baseURL) => async (request) => agentsLlm(await providerAt(baseURL).getModel("summary"))(request),
  };
}

export default driverFor(false);
