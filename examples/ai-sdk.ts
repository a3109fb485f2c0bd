// Usage: tsx examples/ai-sdk.ts <base URL of a Chat Completions server> [context window] [folder]
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { isStepCount, tool } from "ai";
import { createSessionManager } from "threadkeep";
import { aiSdkLlm, generateTurn, streamTurn } from "threadkeep/ai-sdk";
import { z } from "zod";

const [baseURL, window = "8192", dir = "./sessions"] = process.argv.slice(2);
if (!baseURL) throw new Error("Give the server's base URL, such as http://127.0.0.1:8080/v1.");

const model = createOpenAICompatible({ name: "local", baseURL, includeUsage: true })("agent");
const agent = {
  model,
  instructions: "You keep track of orders. Be brief.",
  tools: {
    orderStatus: tool({
      description: "Where an order is",
      inputSchema: z.object({ order: z.string() }),
      execute: async ({ order }) => `${order} left the warehouse today.`,
    }),
  },
  stopWhen: isStepCount(5),
  topP: 1,
};

const sessions = createSessionManager({
  dir,
  commands: {},
  model: { id: "local/agent", contextWindow: Number(window) },
  llm: aiSdkLlm(model, { topP: 1 }),
});

const first = await generateTurn(sessions, "chat", { ...agent, prompt: "My order is ORD-4100." });
console.log(first.text);

for (const prompt of ["Where is my order?", "/status"]) {
  const result = await streamTurn(sessions, "chat", { ...agent, prompt });
  for await (const text of result.textStream) process.stdout.write(text);
  console.log(`\n(${(await result.turn).kind})`);
}
await sessions.close();
