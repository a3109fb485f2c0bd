import { Agent, type AgentInputItem, OpenAIProvider, run, setTracingDisabled, tool } from "@openai/agents";
import { createSessionManager, type Llm, type SessionManagerOptions, type TurnOptions } from "threadkeep";
import { ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";
import { type Script, scriptedLlm, strictProvider } from "threadkeep/testing";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { tempDir } from "../../support/temp-dir.js";
import { chatProtocol } from "../support/chat-protocol.js";
import { countBytes } from "../support/driver.js";
import { wireServer } from "../support/wire-server.js";

setTracingDisabled(true);

export function manager(options: Partial<SessionManagerOptions> = {}) {
  const sessions = createSessionManager({
    commands: {},
    ...(!options.storage && { dir: tempDir() }),
    model: { id: "test/agent", contextWindow: 8000 },
    llm: "offline",
    tokenCounter: countBytes,
    ...options,
  } as SessionManagerOptions);
  onTestFinished(() => sessions.close().catch(() => {}));
  return sessions;
}

export const toolOf = (
  name: string,
  execute: () => unknown,
  needsApproval: boolean | (() => Promise<boolean>) = false,
) => tool({ name, description: name, parameters: z.object({}), execute, needsApproval });

export const kinds = (items: AgentInputItem[]) => items.map((item) => ("role" in item ? item.role : item.type));

/** An agent on the real SDK, whose model is `script` behind a loopback server. */
export async function stage(script: Script, tools: Agent["tools"] = [], options: Partial<SessionManagerOptions> = {}) {
  const llm = scriptedLlm(script);
  const provider = strictProvider({ contextWindow: 8000, countTokens: countBytes, reply: llm as Llm });
  const { baseURL } = await wireServer(chatProtocol, provider);
  const bare = await new OpenAIProvider({ baseURL, apiKey: "none", useResponses: false }).getModel("agent");
  const model = threadkeepModel(bare);
  const agent = new Agent({ name: "Clerk", instructions: "Help.", model, tools });
  const sessions = manager(options);
  const chat = new ThreadkeepSession(sessions, "chat");
  const stored = async () =>
    (await sessions.open("chat").history()).flatMap((entry) => (entry.type === "message" ? entry.message : []));
  return {
    agent,
    bare,
    model,
    sessions,
    chat,
    stored,
    sent: llm.requests,
    roles: async () => (await stored()).map(({ role }) => role),
    say: (text: string, turn?: TurnOptions) => chat.turn(text, (given) => run(agent, text, given), turn),
    goOn: (turn?: TurnOptions) => chat.turn(null, (given) => run(agent, [], given), turn),
  };
}
