import { createSessionManager, type Llm, type SessionManager } from "threadkeep";

export interface AgentSetup {
  baseURL: string;
  sessions: SessionManager;
  stream: boolean;
  /** The body of the agent's one tool, `lookup`, whose one argument is the string `query`. */
  lookup(query: string): Promise<string>;
}

/** An agent written as a user of one SDK would write it. It is the default export of its module. */
export interface Driver {
  /** Gives a function that runs one turn of the conversation `chat`, of up to 30 steps, and resolves to the reply. */
  agent(setup: AgentSetup): (text: string) => Promise<string>;
  /** An `Llm` over the same SDK, which asks the server for the model `summary`. */
  summariser(baseURL: string): Llm;
}

export const WINDOW = 8000;

/** Four bytes to a token: far quicker to load than a tokenizer. */
export const countBytes = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);

export function managerFor(driver: Driver, baseURL: string, dir: string, contextWindow = WINDOW): SessionManager {
  return createSessionManager({
    dir,
    model: { id: "test/agent", contextWindow },
    llm: driver.summariser(baseURL),
    tokenCounter: countBytes,
  });
}
