import { type Llm, type Session, type Tool, type ToolCallBlock, toolCallsOf } from "threadkeep";

export type RunTool = (call: ToolCallBlock, signal: AbortSignal | undefined) => Promise<string>;
export type Agent = (session: Pick<Session, "step" | "append" | "signal">) => Promise<void>;

const system = "You are a helpful bot in a chat. If you have nothing to say, answer NO_REPLY.";

/** An ordinary agent loop. It knows nothing of bursts, corrections or crashes. */
export function createAgent(llm: Llm, tools: Tool[], runTool: RunTool): Agent {
  return async (session) => {
    for (;;) {
      const calls = toolCallsOf(await session.step(llm, { system, tools }));
      if (calls.length === 0) return;
      // Each result is stored as soon as it exists, so a crash in a later tool does not lose it.
      for (const call of calls)
        await session.append({ role: "toolResult", toolCallId: call.id, content: await runTool(call, session.signal) });
    }
  };
}
