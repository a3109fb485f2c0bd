import {
  type ConfigInput,
  type LlmRequest,
  type MessageInput,
  type SessionEvents,
  type Target,
  textOf,
} from "threadkeep";
import { toolCall, toolCallAnswer } from "threadkeep/testing";
import { exchanges, filler, type HarnessOptions, harness } from "../support/harness.js";

export const MINUTE = 60_000;
export const CLEARED = "[Old tool result content cleared]";
export const NO_IMAGE = "[image data removed - already processed by model]";
export const NO_REFERENCE = "[media reference removed - already processed by model]";

/** A chat in which users' images grow old, as they do not in one that the host names. */
export const MAIN: Target = { main: true };

export function round(tool: string, content: MessageInput["content"]): MessageInput[] {
  const call = toolCall(tool);
  return [toolCallAnswer(call), { role: "toolResult", toolCallId: call.id, content }];
}

/** A request, a result of 8,000 characters from each tool, and three answers that shield nothing. */
export const work = (...tools: string[]): MessageInput[] => [
  { role: "user", content: "Go." },
  ...tools.flatMap((tool, index) => round(tool, filler(2000, index))),
  ...exchanges(3, 1),
];

export const resultsIn = ({ messages }: Pick<LlmRequest, "messages">): string[] =>
  messages.filter(({ role }) => role === "toolResult").map(textOf);

export const statesIn = (request: Pick<LlmRequest, "messages">): string[] =>
  resultsIn(request).map((text) => (text === CLEARED ? "cleared" : text.includes("\n...\n") ? "trimmed" : "whole"));

export const linesOf = ({ messages }: Pick<LlmRequest, "messages">): string[] =>
  messages.map((message) => JSON.stringify(message));

/** A harness with `cache-ttl` on. Four results from `work` fill 40% of its window. */
export function pruning(
  contextPruning: ConfigInput["contextPruning"] = {},
  options: HarnessOptions = {},
  target: Target = "chat",
) {
  const chat = harness({
    window: 20_000,
    config: { contextPruning: { mode: "cache-ttl", ...contextPruning } },
    ...options,
  });
  const prunings: SessionEvents["prune"][] = [];
  chat.sessions.on("prune", (event) => prunings.push(event));
  const say = (input: string | MessageInput, step = {}) =>
    chat.sessions.turn(target, input, (session) => session.step(chat.provider, step));
  return {
    ...chat,
    session: chat.sessions.open(target),
    say,
    prunings,
    /** The request of a turn that begins after a pause. */
    async after(milliseconds: number, input: string | MessageInput = "Next.") {
      chat.clock.advance(milliseconds);
      await say(input);
      return chat.sent[chat.sent.length - 1];
    },
  };
}
