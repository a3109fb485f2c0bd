import type { AssistantMessage, ModelMessage, Usage } from "threadkeep";

/** The window is so large that no contender compacts while it is timed. */
export const MODEL = { id: "anthropic/claude-sonnet-4-5", contextWindow: 1_000_000 };
export const SYSTEM = "You are a coding assistant. Read a file before you answer a question about it.";
export const TOOL = {
  name: "read",
  description: "Reads a file",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

const CHARACTERS_PER_TOKEN = 3.5;

export const question = (turn: number): string => `What does src/module-${turn}.ts export?`;

/** 4 kB of code, which differs from path to path so that no cache of counts can answer for it. */
export function fileText(path: string): string {
  let text = "";
  for (let line = 0; text.length < 4096; line++) {
    text += `export const handler${line} = (request: Request) => route("${path}", request, { retries: ${line % 7} });\n`;
  }
  return text.slice(0, 4096);
}

/** Visits every block, so that a lazy context would have to be read. */
export function charactersIn(messages: readonly ModelMessage[]): number {
  let total = 0;
  for (const { content } of messages) {
    if (typeof content === "string") total += content.length;
    else for (const block of content) total += stringLengths(block);
  }
  return total;
}

function stringLengths(value: unknown): number {
  if (typeof value === "string") return value.length;
  let total = 0;
  if (typeof value === "object") for (const key in value) total += stringLengths(value[key as keyof object]);
  return total;
}

export const tokensIn = (messages: readonly ModelMessage[]): number =>
  Math.ceil(charactersIn(messages) / CHARACTERS_PER_TOKEN);

/** The answer as a provider would report it, after a prompt of `promptTokens`. */
export function reported(answer: AssistantMessage, promptTokens: number): AssistantMessage {
  const output = tokensIn([answer]);
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  const usage: Usage = { input: promptTokens, output, cacheRead: 0, cacheWrite: 0, cost };
  usage.totalTokens = promptTokens + output;
  const origin = { api: "anthropic-messages", provider: "anthropic", model: "claude-sonnet-4-5" };
  return { ...answer, ...origin, usage, timestamp: Date.now() };
}

let calls = 0;

/** The instant model: it calls the tool, and answers once it has the result. */
export function instantAnswer(messages: readonly ModelMessage[]): AssistantMessage {
  const promptTokens = tokensIn(messages) + 60;
  if (messages.at(-1)?.role === "toolResult") {
    const content = [{ type: "text" as const, text: "It exports one handler for each route." }];
    return reported({ role: "assistant", content, stopReason: "stop" }, promptTokens);
  }
  const id = `toolu_${process.pid}_${++calls}`;
  const content = [{ type: "toolCall" as const, id, name: TOOL.name, arguments: { path: `src/module-${calls}.ts` } }];
  return reported({ role: "assistant", content, stopReason: "toolUse" }, promptTokens);
}
