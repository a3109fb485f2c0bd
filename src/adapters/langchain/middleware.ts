import { AsyncLocalStorage } from "node:async_hooks";
import { type AgentMiddleware, createMiddleware } from "langchain";
import * as z from "zod";
import { type Session, ThreadkeepError } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { validate } from "../../shared/validate.js";
import { callModel } from "./model-call.js";
import { endRun } from "./run-end.js";
import { callTool } from "./tool-call.js";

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
 * The turn is the caller's, since a middleware is not told when a run throws or pauses.
 */
export function threadkeepMiddleware(options: ThreadkeepMiddlewareOptions = {}): AgentMiddleware {
  const { interruptOn = {}, throwToolErrors = false } = validate(
    optionsSchema,
    options,
    "INVALID_ARGUMENT",
    "threadkeepMiddleware options",
  );
  return createMiddleware({
    name: "ThreadkeepMiddleware",
    wrapModelCall(request, handler) {
      const session = sessionIn(request.runtime);
      return inToolOf.getStore() === session ? handler(request) : callModel(session, request, handler, interruptOn);
    },
    wrapToolCall(request, handler) {
      const session = sessionIn(request.runtime);
      if (inToolOf.getStore() === session) return handler(request);
      return callTool(session, request, () => inToolOf.run(session, async () => handler(request)), throwToolErrors);
    },
    async afterAgent({ messages }, runtime) {
      const session = ownSessionIn(runtime);
      if (session) await endRun(session, messages);
    },
  });
}

/** The run's session, unless the run is that of an agent which one of its tools has called. */
export function ownSessionIn(runtime: { configurable?: JsonObject }): Session | undefined {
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
