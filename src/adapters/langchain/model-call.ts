import { randomUUID } from "node:crypto";
import { AIMessage, type BaseMessage, SystemMessage } from "@langchain/core/messages";
import { convertToOpenAITool, isLangChainTool } from "@langchain/core/utils/function_calling";
import type { ModelRequest } from "langchain";
import { type LlmRequest, type Session, type Tool, toolCallsOf } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { fromAnswer, fromLangchainMessage } from "./from-langchain-message.js";
import { modelFor, toToolDefinition } from "./model-settings.js";
import { outsideRun, watchingForText } from "./run-callbacks.js";
import { storeOtherResults } from "./stored-round.js";
import { toLangchainMessage } from "./to-langchain-message.js";

/** One model call of the agent, with the session's context in place of the graph's messages. */
export async function callModel<Request extends ModelRequest>(
  session: Session,
  request: Request,
  handler: (request: Request) => AIMessage | Promise<AIMessage>,
  interruptOn: JsonObject,
): Promise<AIMessage> {
  const { signal } = request.runtime;
  await storeOtherResults(session, request.state.messages);
  // A checkpointer collects a copy of the input's system message at every turn.
  const instructions = new Map(
    request.messages.filter(SystemMessage.isInstance).map((message) => [message.text, message]),
  );
  const system = [request.systemMessage.text, ...instructions.keys()].filter(Boolean).join("\n\n") || undefined;
  const tools = request.tools.length > 0 ? request.tools.map(toTool) : undefined;

  const attempt = async (prepared: LlmRequest): Promise<AIMessage> => {
    const leading = system || !prepared.system ? instructions.values() : [new SystemMessage(prepared.system)];
    const changed = {
      ...request,
      model: await modelFor(request.model, prepared),
      messages: [...leading, ...prepared.messages.map(toLangchainMessage)],
      tools: tools ? request.tools : (prepared.tools ?? []).map(toToolDefinition),
    };
    const response = await watchingForText(
      () => session.markDelivered(),
      async () => handler(changed),
    );
    await store(session, response, interruptOn);
    return response;
  };

  for (let prepared = await outsideRun(() => session.prepare({ system, tools, signal })); ; ) {
    try {
      return await attempt(prepared);
    } catch (error) {
      prepared = await outsideRun(() => session.recover(error, { signal }));
    }
  }
}

/** Despite its type, the handler gives a structured response as the answer and the messages that LangChain adds to it. */
async function store(
  session: Session,
  response: AIMessage | { messages: BaseMessage[] },
  interruptOn: JsonObject,
): Promise<void> {
  const [first, ...added] = AIMessage.isInstance(response) ? [response] : response.messages;
  const message = first as AIMessage;
  // The id ties the graph's copy of the answer to the stored one.
  if (!message.id) message._updateId(randomUUID());
  const answer = fromAnswer(message);
  const calls = toolCallsOf(answer);
  // The graph pauses before any call of the answer runs, so they all wait.
  if (calls.some(({ name }) => Object.hasOwn(interruptOn, name) && interruptOn[name]))
    for (const call of calls) call.awaitingApproval = true;
  await session.record(answer);
  if (added.length > 0) await session.append(added.map(fromLangchainMessage));
}

/** A tool as it is measured. One that the provider runs has no common form, so its whole definition counts. */
function toTool(tool: ModelRequest["tools"][number]): Tool {
  const definition = (isLangChainTool(tool) ? convertToOpenAITool(tool) : tool) as JsonObject;
  if (isObject(definition.function)) return definition.function as unknown as Tool;
  return { name: String(definition.name ?? definition.type ?? "tool"), parameters: definition };
}
