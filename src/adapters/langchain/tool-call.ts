import { isDeepStrictEqual } from "node:util";
import { type BaseMessageLike, coerceMessageLikeToMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { type ToolCallRequest, ToolInvocationError } from "langchain";
import type { Session } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { fromLangchainMessage } from "./from-langchain-message.js";
import { storedRound } from "./stored-round.js";
import { toToolMessage } from "./to-langchain-message.js";

/** Runs a tool and stores its result. If a resumed graph asks again for a stored result, it gets that instead. */
export async function callTool<Output extends object>(
  session: Session,
  request: ToolCallRequest,
  run: () => Promise<Output>,
  throwErrors: boolean,
): Promise<Output | ToolMessage> {
  const { id = "", name, args } = request.toolCall;
  const { calls, results } = await storedRound(session, request.state.messages);
  const stored = results.find(({ toolCallId }) => toolCallId === id);
  if (stored) return toToolMessage(stored);

  const output = await run().catch((error: unknown) => {
    const isBadInput = ToolInvocationError.isInstance(error);
    const isPause = isObject(error) && error.is_bubble_up === true;
    if (isPause || request.runtime.signal?.aborted || (throwErrors && !isBadInput)) throw error;
    // LangChain shows a tool's error to the model only as long as no middleware wraps tool calls.
    return new ToolMessage({
      tool_call_id: id,
      name,
      status: "error",
      content: isBadInput ? error.message : String(error),
    });
  });

  const messages = messagesIn(output).map(fromLangchainMessage);
  const asked = calls.find((call) => call.id === id);
  const result = messages.find((message) => message.role === "toolResult");
  // The stored call cannot change, so a reviewer's edit is told with its result.
  if (result && asked && !isDeepStrictEqual([asked.name, asked.arguments], JSON.parse(JSON.stringify([name, args]))))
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
