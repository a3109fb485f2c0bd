import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { type AgentMiddleware, PIIDetectionError } from "langchain";
import { type Session, textOf } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { fromAnswer, fromLangchainMessage } from "./from-langchain-message.js";
import { ownSessionIn } from "./middleware.js";
import { recentAnswers } from "./run-end.js";

const HOOKS = ["beforeAgent", "beforeModel", "afterModel", "afterAgent"] as const;

type Hook = (state: { messages: BaseMessage[] }, runtime: { configurable?: JsonObject }) => unknown;

/**
 * Retracts what a middleware blocks, by a jump to the end or by LangChain's PII or moderation error, and stores its
 * refusal. LangChain ends such a run without telling any other middleware, so the guardrail itself is wrapped.
 */
export function threadkeepGuardrail<Guardrail extends Pick<AgentMiddleware, "name">>(guardrail: Guardrail): Guardrail {
  const hooks = HOOKS.flatMap((name): Array<[string, unknown]> => {
    const given: unknown = Reflect.get(guardrail, name);
    if (typeof given === "function") return [[name, watched(given as Hook)]];
    return isObject(given) ? [[name, { ...given, hook: watched(given.hook as Hook) }]] : [];
  });
  return { ...guardrail, ...Object.fromEntries(hooks) };
}

function watched(hook: Hook): Hook {
  return async (state, runtime) => {
    const session = ownSessionIn(runtime);
    if (!session) return hook(state, runtime);
    let update: unknown;
    try {
      update = await hook(state, runtime);
    } catch (error) {
      const isVerdict =
        error instanceof PIIDetectionError || (isObject(error) && error.name === "OpenAIModerationError");
      if (isVerdict) await block(session, state.messages, undefined);
      throw error;
    }
    if (isObject(update) && update.jumpTo === "end") {
      const last: unknown = [update.messages].flat().at(-1);
      const isRefusal = AIMessage.isInstance(last) && !last.tool_calls?.length && !state.messages.includes(last);
      await block(session, state.messages, isRefusal ? last : undefined);
    }
    return update;
  };
}

/** A hook is taken to have judged the end of the graph's messages: a request, an answer, or a round of tools. */
async function block(session: Session, state: BaseMessage[], refusal: AIMessage | undefined): Promise<void> {
  const last = state.at(-1);
  let isOpen = false;
  if (HumanMessage.isInstance(last)) {
    const shown = await session.messages();
    const waiting = shown.slice(shown.findLastIndex(({ message }) => message.role === "assistant") + 1);
    const judged = textOf(fromLangchainMessage(last));
    // A message that came by `receive` is not in the graph, so the guardrail has not seen it.
    const seen = waiting.filter(({ message }) => message.role === "user" && judged.includes(textOf(message)));
    const exact = seen.filter(({ message }) => message.role === "user" && judged === textOf(message));
    for (const { id } of exact.length > 0 ? exact : seen.slice(-1)) await session.retract(id);
  } else if (AIMessage.isInstance(last) || ToolMessage.isInstance(last)) {
    const answer = (await recentAnswers(session)).at(-1);
    if (answer?.isCurrent) await session.retract(answer.id);
    isOpen = answer?.isCurrent === true && !isFinalAnswer(answer.message);
  }
  if (refusal) await session.record(fromAnswer(refusal));
  // Only a final answer settles a request. Left open, it would be tried again, and tools that have run with it.
  else if (isOpen) await session.append({ role: "assistant", content: [], stopReason: "stop" });
}
