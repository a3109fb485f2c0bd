import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createSessionManager, type Llm, type SessionManager, type Target, toolCallsOf } from "threadkeep";
import { CONVERSATION, type Contender } from "../table/contender.js";
import { fileText, instantAnswer, MODEL, SYSTEM, TOOL } from "../workload.js";

export const instantLlm: Llm = async ({ messages }) => instantAnswer(messages);
const prompt = { system: SYSTEM, tools: [TOOL] };

export const openManager = (dir: string): SessionManager => createSessionManager({ dir, model: MODEL, llm: "offline" });

/** A message, a tool call, its 4 kB result and the answer. */
export async function toolTurn(sessions: SessionManager, target: Target, text: string, llm: Llm): Promise<void> {
  const { kind } = await sessions.turn(target, text, async (session) => {
    for (;;) {
      const [call] = toolCallsOf(await session.step(llm, prompt));
      if (!call) return;
      const content = [{ type: "text", text: fileText(String(call.arguments.path)) }];
      await session.append({ role: "toolResult", toolCallId: call.id, toolName: call.name, content });
    }
  });
  if (kind !== "reply") throw new Error(`The turn ended as "${kind}".`);
}

export const contender: Contender = {
  async resume(dir) {
    const sessions = openManager(dir);
    const { messages, tokens } = await sessions.open(CONVERSATION).context(prompt);
    return { messages, tokens, close: () => sessions.close() };
  },

  async writeRows(dir, rows) {
    writeFileSync(join(dir, "sessions.json"), JSON.stringify(Object.fromEntries(rows), null, 2));
  },

  async openRows(dir) {
    const sessions = openManager(dir);
    return { update: (key, patch) => sessions.open({ key }).update(patch), close: () => sessions.close() };
  },

  async openChat(dir) {
    const sessions = openManager(dir);
    return { turn: (text) => toolTurn(sessions, CONVERSATION, text, instantLlm), close: () => sessions.close() };
  },

  async appending(dir, run) {
    const sessions = openManager(dir);
    await sessions.turn(CONVERSATION, "Begin.", (session) => run((message) => session.append(message)));
    await sessions.close();
  },
};
