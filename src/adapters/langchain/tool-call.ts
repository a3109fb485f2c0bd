import { type BaseMessageLike, coerceMessageLikeToMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCallRequest } from "langchain";
import type { Session } from "../../index.js";
import { isObject, isSameJson } from "../../shared/json.js";
import { TOOL_STARTED } from "../../transcript/message.js";
import { isAgentError } from "./agent-errors.js";
import { fromLangchainMessage } from "./from-langchain-message.js";
import { stopStepWith } from "./run-callbacks.js";
import { refuseOutsideTurn, storedRound } from "./stored-round.js";
import { toToolMessage } from "./to-langchain-message.js";

/** Runs a tool and stores its result. If a resumed graph asks again for a stored result, it gets that instead. */
export async function callTool<Output extends object>(
  session: Session,
  request: ToolCallRequest,
  run: () => Promise<Output>,
  throwErrors: boolean,
): Promise<Output | ToolMessage> {
  const { id = "", name, args } = request.toolCall;
  const { pending, results } = await storedRound(session, request.state.messages);
  const stored = results.find(({ toolCallId }) => toolCallId === id);
  if (stored) return toToolMessage(stored);
  const failure = (content: string): ToolMessage =>
    new ToolMessage({ tool_call_id: id, name, status: "error", content });
  const asked = pending.find((call) => call.id === id);
  if (!asked) {
    refuseOutsideTurn(session);
    return failure("The tool did not run: the conversation has moved on from this call.");
  }
  // A turn that breaks off says for itself that an approved tool may have started. Outside one, this has to.
  if (asked.awaitingApproval && !session.signal) await session.append({ type: "custom", customType: TOOL_STARTED });

  stopStepWith(session.signal);
  const output = await run().catch(async (error: unknown) => {
    if (isAgentError(error, "ToolInvocationError")) return failure(error.message);
    if (isObject(error) && error.is_bubble_up === true) throw error;
    session.signal?.throwIfAborted();
    // LangChain shows a tool's error to the model only as long as no middleware wraps tool calls.
    if (!throwErrors && !request.runtime.signal?.aborted) return failure(String(error));
    // Unless a turn fails on this error, a call that is left waiting would pass for not run.
    if (asked.awaitingApproval)
      await session.append(fromLangchainMessage(failure(`The tool broke off, and its outcome is unknown. ${error}`)));
    throw error;
  });

  const messages = messagesIn(output).map(fromLangchainMessage);
  const result = messages.find((message) => message.role === "toolResult");
  // The stored call cannot change, so a reviewer's edit is told with its result.
  if (result && !isSameJson([asked.name, asked.arguments], JSON.parse(JSON.stringify([name, args]))))
    result.content.unshift({ type: "text", text: `[The call was edited, and ran as ${name} ${JSON.stringify(args)}]` });
  if (messages.length > 0) await session.append(messages);
  return output;
}

/** A tool may return a `Command`, whose update holds its result and may repeat the history before it. */
function messagesIn(output: object): BaseMessageLike[] {
  if (ToolMessage.isInstance(output)) return [output];
  const update: unknown = Reflect.get(output, "update");
  const fields: unknown = Array.isArray(update) ? Object.fromEntries(update) : update;
  const given = isObject(fields) ? fields.messages : undefined;
  const messages = ([given ?? []].flat() as BaseMessageLike[]).map(coerceMessageLikeToMessage);
  const resultAt = messages.findLastIndex(ToolMessage.isInstance);
  return resultAt < 0
    ? []
    : messages.slice(resultAt).filter((message) => !SystemMessage.isInstance(message) && message.type !== "remove");
}
