// A streaming agent with one tool, whose conversation outlasts the process.
// ANTHROPIC_API_KEY=… npx tsx examples/anthropic.ts "What time is it?" [folder] [base URL]
import Anthropic from "@anthropic-ai/sdk";
import { createSessionManager, toolCallsOf } from "threadkeep";
import { anthropicLlm } from "threadkeep/anthropic";

const [text = "What time is it?", dir = "./sessions", baseURL] = process.argv.slice(2);
const client = new Anthropic({ baseURL });
const tools = [{ name: "clock", description: "Gives the time in UTC." }];

const sessions = createSessionManager({
  dir,
  model: { id: "anthropic/claude-sonnet-4-6", contextWindow: 200_000 },
  llm: anthropicLlm(client),
});

await sessions.turn("terminal", text, async (session) => {
  for (;;) {
    const llm = anthropicLlm(client, { onText: (piece) => process.stdout.write(piece) });
    const answer = await session.step(llm, { system: "Be brief.", tools });
    console.log();
    if (answer.stopReason !== "toolUse") return;
    for (const { id } of toolCallsOf(answer))
      await session.append({ role: "toolResult", toolCallId: id, content: new Date().toISOString() });
  }
});
await sessions.close();
