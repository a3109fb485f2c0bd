import { abortable } from "../shared/abort.js";
import { ThreadkeepError } from "../shared/error.js";
import { copyJson } from "../shared/json.js";
import type { Llm, LlmRequest } from "../transcript/llm.js";
import { type AssistantMessage, isToolCall } from "../transcript/message.js";
import { textAnswer } from "./answers.js";

/** Text to answer with, a whole answer, or an error to throw. */
export type ScriptedAnswer = string | AssistantMessage | Error;

/** `index` counts the calls from 0. */
export type ScriptStep =
  ScriptedAnswer | ((request: LlmRequest, index: number) => ScriptedAnswer | Promise<ScriptedAnswer>);

/** One step for each call, or one function for all of them. */
export type Script = readonly ScriptStep[] | Exclude<ScriptStep, ScriptedAnswer>;

/** What `scriptedLlm` gives: an `Llm` that remembers its requests. */
export interface ScriptedLlm extends Llm {
  /** Every request, as it was when it arrived. */
  readonly requests: LlmRequest[];
}

/**
 * An `Llm` that answers from a script and records what it was asked.
 *
 * @example
 * ```ts
 * import { scriptedLlm } from "threadkeep/testing";
 *
 * const llm = scriptedLlm(["Hello.", "Goodbye."]);
 * await sessions.turn("chat-42", "Hi", (session) => session.step(llm));
 * console.log(llm.requests[0]?.messages);
 * ```
 */
export function scriptedLlm(script: Script): ScriptedLlm {
  const play = playScript(script);
  const requests: LlmRequest[] = [];
  async function llm(request: LlmRequest): Promise<AssistantMessage> {
    request.signal?.throwIfAborted();
    const { signal, ...data } = request;
    requests.push({ ...copyJson(data), signal });
    return play(request);
  }
  return Object.assign(llm, { requests });
}

/** Plays a script without recording, so that a long run holds on to no requests. */
export function playScript(script: Script): Llm {
  if (typeof script !== "function" && !Array.isArray(script)) {
    throw new ThreadkeepError("INVALID_ARGUMENT", 'A script is a list of answers, such as ["Hello"], or a function.');
  }
  let calls = 0;
  return async (request: LlmRequest): Promise<AssistantMessage> => {
    const index = calls++;
    const step = typeof script === "function" ? script : script[index];
    if (step === undefined) {
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `The script ran out: it has ${script.length} step(s), and this is call ${calls} (purpose "${request.purpose}"). Add a step, or use a function.`,
      );
    }
    if (typeof step !== "function") return toMessage(step);
    // Like a real client, it gives up on abort even if the step never settles.
    return toMessage(await abortable((async () => step(request, index))(), request.signal));
  };
}

function toMessage(answer: ScriptedAnswer): AssistantMessage {
  if (answer instanceof Error) throw answer;
  if (typeof answer === "string") return textAnswer(answer);
  if (!Array.isArray(answer?.content)) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "A script's step must give a string, an assistant message or an Error.",
    );
  }
  return {
    ...copyJson(answer),
    stopReason: answer.stopReason ?? (answer.content.some(isToolCall) ? "toolUse" : "stop"),
  };
}
