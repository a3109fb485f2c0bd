// A LangChain agent whose conversation outlasts its window and its process.
// npx tsx examples/langchain.ts <base URL> <context window> [folder] < messages.txt
import { text as readAll } from "node:stream/consumers";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { createSessionManager } from "threadkeep";
import { langchainLlm, threadkeepMiddleware } from "threadkeep/langchain";
import { z } from "zod";

const [baseURL, window, dir = "./sessions"] = process.argv.slice(2);
if (!baseURL || !window) throw new Error("Give the server's base URL and the model's context window.");

const name = process.env.MODEL ?? "local";
const apiKey = process.env.OPENAI_API_KEY ?? "none";
const model = new ChatOpenAI({ model: name, apiKey, topP: 1, maxTokens: 128, configuration: { baseURL } });
const clock = tool(() => new Date().toISOString(), {
  name: "clock",
  description: "The time now.",
  schema: z.object({}),
});

const sessions = createSessionManager({
  dir,
  commands: {},
  model: { id: `local/${name}`, contextWindow: Number(window) },
  llm: langchainLlm(model),
});
const agent = createAgent({
  model,
  tools: [clock],
  systemPrompt: "Answer briefly.",
  middleware: [threadkeepMiddleware()],
});

for (const text of (await readAll(process.stdin)).split(/\r?\n/).filter((line) => line.trim())) {
  const result = await sessions.turn("demo", text, (session) =>
    agent.invoke({ messages: text }, { configurable: { session } }),
  );
  if (result.deliver) console.log(result.text);
}
await sessions.close();
