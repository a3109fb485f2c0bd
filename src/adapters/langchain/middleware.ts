import { AsyncLocalStorage } from "node:async_hooks";
import { type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { AgentMiddleware } from "langchain";
import { type Session, ThreadkeepError } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import * as z from "../../shared/schema.js";
import { watchOf, workListeners } from "../../shared/turn-watch.js";
import { validate } from "../../shared/validate.js";
import { callModel } from "./model-call.js";
import { graphStep, runOf, runsBySession } from "./run.js";
import { showInput, showUnjudged } from "./run-input.js";
import { callTool } from "./tool-call.js";
import { afterWork, finishRun, pass } from "./verdict.js";

/** How `threadkeepMiddleware` treats approvals and tools' errors. */
export interface ThreadkeepMiddlewareOptions {
  /** The tools that pause for approval, as given to `humanInTheLoopMiddleware`. Their calls are stored as waiting. */
  interruptOn?: Record<string, unknown>;
  /** Let a tool's error end the run. By default it becomes a result that the model sees. */
  throwToolErrors?: boolean;
}

const optionsSchema = z.strictObject({
  interruptOn: z.record(z.string(), z.unknown()).optional(),
  throwToolErrors: z.boolean().optional(),
});

/** The session whose tool is running. An agent that the tool calls inherits it, but is no part of that conversation. */
const inToolOf = new AsyncLocalStorage<Session>();

/**
 * Gives an agent the context of the session in `configurable.session`, and stores its answers and results there.
 * The turn is the caller's, and tells it how the run has ended.
 *
 * @example
 * ```ts
 * import { createAgent } from "langchain";
 * import { threadkeepMiddleware } from "threadkeep/langchain";
 *
 * const agent = createAgent({ model: "openai:gpt-4o", middleware: [threadkeepMiddleware()] });
 * await sessions.turn("chat-42", text, (session) => agent.invoke({ messages: text }, { configurable: { session } }));
 * ```
 */
export function threadkeepMiddleware(options: ThreadkeepMiddlewareOptions = {}): AgentMiddleware {
  const { interruptOn = {}, throwToolErrors = false } = validate(
    optionsSchema,
    options,
    "INVALID_ARGUMENT",
    "threadkeepMiddleware options",
  );
  workListeners.add(afterWork);
  return {
    name: "ThreadkeepMiddleware",
    async beforeAgent({ messages }, runtime) {
      const session = ownSessionIn(runtime);
      if (!session) return undefined;
      const earlier = runsBySession.get(session);
      if (earlier) await pass(session, earlier);
      runsBySession.delete(session);
      const run = runOf(session, runtime);
      // Every hook writes this channel, and no checkpoint keeps it.
      run.isAfterHook = "jumpTo" in (run.read(["jumpTo"]) as object);
      run.startStep = graphStep() - Number(run.isAfterHook);
      const shown = await showUnjudged(session, run, messages);
      return shown && { messages: shown as BaseMessage[] };
    },
    wrapModelCall(request, handler) {
      const session = sessionIn(request.runtime);
      return inToolOf.getStore() === session ? handler(request) : callModel(session, request, handler, interruptOn);
    },
    async wrapToolCall(request, handler) {
      const session = sessionIn(request.runtime);
      if (inToolOf.getStore() === session) return handler(request);
      const run = runOf(session, request.runtime);
      const work = async (): Promise<Awaited<ReturnType<typeof handler>>> => handler(request);
      const output = await callTool(session, request, () => inToolOf.run(session, work), throwToolErrors).catch(
        (error: unknown) => {
          run.hasFailed = true;
          throw error;
        },
      );
      run.judging = "results";
      if (ToolMessage.isInstance(output)) run.texts.set(output.tool_call_id, output.text);
      return output;
    },
    async afterAgent({ messages }, runtime) {
      const session = ownSessionIn(runtime);
      if (!session) return;
      // A hook before our first one has jumped to the end.
      const isBlocked = !runsBySession.has(session) && session.signal !== undefined;
      const run = runOf(session, runtime);
      if (isBlocked && watchOf(session)?.hasInput) await showInput(session, run, []);
      await finishRun(session, run, messages, run.read("jumpTo") === "end");
    },
  };
}

/** The run's session, unless the run is that of an agent which one of its tools has called. */
function ownSessionIn(runtime: { configurable?: JsonObject }): Session | undefined {
  const session = sessionIn(runtime);
  return inToolOf.getStore() === session ? undefined : session;
}

export function sessionIn({ configurable }: { configurable?: JsonObject }): Session {
  const session = configurable?.session;
  if (isObject(session) && typeof session.step === "function") return session as unknown as Session;
  throw new ThreadkeepError(
    "INVALID_ARGUMENT",
    "This run has no session. Start it in a turn: sessions.turn(id, text, (session) => agent.invoke(input, { configurable: { session } })).",
  );
}
