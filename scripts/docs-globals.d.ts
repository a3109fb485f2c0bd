import type * as Threadkeep from "threadkeep";

// What the manual's examples take for granted: the objects that earlier examples made, and the reader's own code.
declare global {
  const createSessionManager: typeof Threadkeep.createSessionManager;
  const options: Threadkeep.SessionManagerOptions;
  const sessions: Threadkeep.SessionManager;
  const session: Threadkeep.Session;
  const target: Threadkeep.Target;
  const llm: Threadkeep.Llm;
  const model: Threadkeep.ModelSpec;
  const messages: Threadkeep.ModelMessage[];
  const system: string;
  const text: string;
  const tools: Threadkeep.Tool[];
  const callMyModel: Threadkeep.Llm;
  const admins: Set<string | undefined>;
  const taskState: object;
  function isRushHour(): boolean;
  function mySummariser(messages: Threadkeep.ModelMessage[], previous?: string, signal?: AbortSignal): Promise<string>;
  function send(text: string): Promise<void>;
}
