import { createInterface } from "node:readline";
import OpenAI from "openai";
import { createSessionManager } from "threadkeep";
import { openaiLlm } from "threadkeep/openai";
import { printable, type Setting, showContext, showWork } from "./display.js";

/** Chats with a Chat Completions server, a line of input for each turn. The same model writes the summaries. */
export async function chat({ dir, contextWindow }: Setting, baseURL: string, model: string): Promise<void> {
  const llm = openaiLlm(new OpenAI({ baseURL, apiKey: process.env.OPENAI_API_KEY ?? "none" }));
  const sessions = createSessionManager({ dir, model: { id: `server/${model}`, contextWindow }, llm, commands: {} });
  showWork(sessions);
  console.log("Type a message. Ctrl-D ends the chat.");
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim() === "") continue;
    try {
      const result = await sessions.turn("chat", line, (session) => session.step(llm));
      if (result.deliver) console.log(printable(result.text));
      showContext("context", await sessions.open("chat").status());
    } catch (error) {
      console.error(printable(String(error)));
      process.exitCode = 1;
    }
  }
  await sessions.close();
}
