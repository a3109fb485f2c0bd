import { AIMessage, type BaseMessage, SystemMessage } from "@langchain/core/messages";
import { convertToOpenAITool, isLangChainTool } from "@langchain/core/utils/function_calling";
import type { ModelRequest } from "langchain";
import { type AssistantMessage, type LlmRequest, type Session, type Tool, textOf, toolCallsOf } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { holdInbox } from "../../shared/turn-watch.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { requireModel } from "../shared/serves-model.js";
import { isAgentError } from "./agent-errors.js";
import { fromLangchainMessage } from "./from-langchain-message.js";
import { nameOf } from "./model-name.js";
import { modelFor, toToolDefinition } from "./model-settings.js";
import { graphStep, runOf, runsBySession } from "./run.js";
import { outsideRun, stopStepWith, watchingModel, wayBackIntoRun } from "./run-callbacks.js";
import { deferArrivals, resumedInput } from "./run-input.js";
import { adoptRound } from "./run-round.js";
import { pausedAnswer, storeOtherResults } from "./stored-round.js";
import { toLangchainMessage } from "./to-langchain-message.js";
import { keepJudged } from "./verdict.js";

/** The sessions of turns that have come to a model call. */
const underWay = new WeakSet<Session>();

/** One model call of the agent, with the session's context in place of the graph's messages. */
export async function callModel<Request extends ModelRequest>(
  session: Session,
  request: Request,
  handler: (request: Request) => AIMessage | Promise<AIMessage>,
  interruptOn: JsonObject,
): Promise<AIMessage> {
  const { signal } = request.runtime;
  const isResumed = !runsBySession.has(session);
  const run = runOf(session, request.runtime);
  if (isResumed) {
    run.input = await resumedInput(session, request.state.messages);
    await adoptRound(session, run);
  }
  const { input, roundId, judging } = run;
  // Hooks that come before a model call may be guardrails, and would not see a message that a step took in.
  if (input || !underWay.has(session)) {
    holdInbox(session, true);
    run.hookSteps = run.startStep === undefined ? undefined : graphStep() - 1 - run.startStep;
  } else holdInbox(session, run.hookSteps !== 0);
  run.hasFailed = true;
  await storeOtherResults(session, request.state.messages);
  const isFirstSincePause = run.startStep === undefined && !underWay.has(session);
  if (isFirstSincePause && !(await pausedAnswer(session))) await deferArrivals(session, run);
  await keepJudged(session, run, input ? request.messages : request.state.messages);
  if (session.signal && !underWay.has(session)) {
    underWay.add(session);
    // A new run drops the graph's interrupt. Given the same answer, the graph pauses on it again.
    const paused = await pausedAnswer(session);
    run.hasFailed = !paused;
    if (paused) return toLangchainMessage(paused) as AIMessage;
  }
  // A checkpointer collects a copy of the input's system message at every turn.
  const instructions = new Map(
    request.messages.filter(SystemMessage.isInstance).map((message) => [message.text, message]),
  );
  const system = [request.systemMessage.text, ...instructions.keys()].filter(Boolean).join("\n\n") || undefined;
  const tools = request.tools.length > 0 ? request.tools.map(toTool) : undefined;

  let response!: AIMessage;
  let lastText = "";
  const attempt = async (prepared: LlmRequest): Promise<AssistantMessage> => {
    requireModel(prepared, nameOf(request.model));
    stopStepWith(prepared.signal);
    const leading = system || !prepared.system ? instructions.values() : [new SystemMessage(prepared.system)];
    const { model, toStored } = await modelFor(request.model, prepared);
    const changed = {
      ...request,
      model,
      messages: [...leading, ...prepared.messages.map(toLangchainMessage)],
      tools: tools ? request.tools : (prepared.tools ?? []).map(toToolDefinition),
    };
    let wasCalled = false;
    const onStart = (): void => {
      wasCalled = true;
    };
    const watch = { onStart, onText: () => prepared.markDelivered?.(), silence: prepared.silence };
    response = await watchingModel(watch, async () => handler(changed)).catch((error: unknown) => {
      // A middleware inside this one has refused the request.
      if (!wasCalled && isAgentError(error, "MiddlewareError"))
        Object.assign(run, { input, roundId, judging, hasFailed: false });
      throw error;
    });
    const message = messagesOf(response)[0] as AIMessage;
    // The id ties the graph's copy of the answer to the stored one.
    if (!message.id) message._updateId(randomUUID());
    const answer = withApprovals(toStored(message), interruptOn);
    lastText = textOf(answer);
    // Other middleware judges an answer only after this call has returned.
    return isFinalAnswer(answer) ? { ...answer, provisional: true } : answer;
  };

  const inRun = wayBackIntoRun();
  const whole = await outsideRun(() =>
    session.step((prepared) => inRun(() => attempt(prepared)), { system, tools, signal }),
  );
  // The provider paused on the way, and the hooks are to judge all that it said.
  if (textOf(whole) !== lastText) setContent(messagesOf(response)[0] as AIMessage, toLangchainMessage(whole));
  const added = messagesOf(response).slice(1);
  if (added.length > 0) await session.append(added.map(fromLangchainMessage));
  run.texts = new Map(messagesOf(response).map(({ id, text }) => [id, text]));
  Object.assign(run, { judging: "answer", hasFailed: false });
  return response;
}

/** Despite its type, the handler gives a structured response as the answer and the messages that LangChain adds to it. */
function messagesOf(response: AIMessage | { messages: BaseMessage[] }): BaseMessage[] {
  return AIMessage.isInstance(response) ? [response] : response.messages;
}

/** A checkpointer saves `lc_kwargs`. */
function setContent(message: AIMessage, { content }: BaseMessage): void {
  Object.assign(message, { content, lc_kwargs: { ...message.lc_kwargs, content } });
}

function withApprovals(answer: AssistantMessage, interruptOn: JsonObject): AssistantMessage {
  const calls = toolCallsOf(answer);
  // The graph pauses before any call of the answer runs, so they all wait.
  if (calls.some(({ name }) => Object.hasOwn(interruptOn, name) && interruptOn[name]))
    for (const call of calls) call.awaitingApproval = true;
  return answer;
}

/** A tool as it is measured. One that the provider runs has no common form, so its whole definition counts. */
function toTool(tool: ModelRequest["tools"][number]): Tool {
  const definition = (isLangChainTool(tool) ? convertToOpenAITool(tool) : tool) as JsonObject;
  if (isObject(definition.function)) return definition.function as unknown as Tool;
  return { name: String(definition.name ?? definition.type ?? "tool"), parameters: definition };
}
