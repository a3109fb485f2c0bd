// An agent of @openai/agents with a durable session, on any Chat Completions server.
// Usage: tsx examples/openai-agents.ts <base URL> <context window> [model]
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Agent, OpenAIProvider, run, setTracingDisabled } from "@openai/agents";
import { createSessionManager } from "threadkeep";
import { agentsLlm, ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";

const [baseURL, window, name = "local"] = process.argv.slice(2);
if (!baseURL || !window) throw new Error("Usage: openai-agents.ts <base URL> <context window> [model]");
setTracingDisabled(true);

const apiKey = process.env.MODEL_API_KEY ?? "none";
const model = await new OpenAIProvider({ baseURL, apiKey, useResponses: false }).getModel(name);
const modelSettings = { topP: 1, maxTokens: 64 };
const agent = new Agent({ name: "Clerk", instructions: "Be brief.", model: threadkeepModel(model), modelSettings });

const dir = await mkdtemp(join(tmpdir(), "threadkeep-"));
const sessions = createSessionManager({
  dir,
  commands: {},
  model: { id: `local/${name}`, contextWindow: Number(window) },
  llm: agentsLlm(model, modelSettings),
});
const chat = new ThreadkeepSession(sessions, "demo");

try {
  for (const text of ["My order is ORD-4100.", "It ships on Friday.", "Which order is mine?", "/status"]) {
    const result = await chat.turn(text, (options) => run(agent, text, options));
    console.log(`> ${text}\n${result.kind}: ${JSON.stringify(result.text)}`);
  }
} finally {
  await sessions.close();
  await rm(dir, { recursive: true });
}
