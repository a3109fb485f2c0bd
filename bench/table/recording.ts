import { existsSync, readFileSync } from "node:fs";
import type { AssistantMessage, ModelMessage, ToolResultMessage, UserMessage } from "threadkeep";
import { fileText, question, reported, TOOL } from "../workload.js";

/** A user's message and all that follows, up to the final answer. */
export type Turn = [UserMessage, ...(AssistantMessage | ToolResultMessage)[]];

export const RECORDINGS = ["coding-session", "agent-run-1", "agent-run-2"] as const;
export type Recording = (typeof RECORDINGS)[number];

/** Relative to the project. */
export const pathOf = (recording: Recording): string => `../shared/data/${recording}.jsonl`;

const finalAnswer = (text: string): AssistantMessage => ({
  role: "assistant",
  content: [{ type: "text", text }],
  stopReason: "stop",
});

/** The turns of a real coding session or, without the recording, generated ones of about the same size. */
export function sourceTurns(recording: Recording = RECORDINGS[0]): Turn[] {
  const path = pathOf(recording);
  return existsSync(path) ? recordedTurns(path) : Array.from({ length: 80 }, (_, turn) => generatedTurn(turn));
}

/** Interrupted calls are left out, since each contender repairs them in its own way. */
function recordedTurns(path: string): Turn[] {
  const lines = readFileSync(path, "utf8").trim().split("\n");
  const messages: ModelMessage[] = lines.flatMap((line) => JSON.parse(line).message ?? []);
  const results = new Map(messages.filter((m) => m.role === "toolResult").map((m) => [m.toolCallId, m]));
  const turns: Turn[] = [];
  for (const message of messages) {
    if (message.role === "user") turns.push([message]);
    if (message.role !== "assistant" || message.stopReason === "aborted" || message.content.length === 0) continue;
    const answered = message.content.flatMap((b) => (b.type === "toolCall" && "id" in b ? results.get(`${b.id}`) : []));
    if (message.stopReason !== "error" && answered.every((result) => result !== undefined)) {
      turns.at(-1)?.push(message, ...answered);
    }
  }
  return turns
    .filter((turn) => turn.length > 1)
    .map((turn) => (turn.at(-1)?.role === "assistant" ? turn : [...turn, finalAnswer("Stopped.")]));
}

function generatedTurn(turn: number): Turn {
  const rounds = [0, 1, 2, 3, 4].flatMap((round): [AssistantMessage, ToolResultMessage] => {
    const id = `toolu_${turn}_${round}`;
    const path = `src/module-${turn}/part-${round}.ts`;
    const call = { type: "toolCall" as const, id, name: TOOL.name, arguments: { path } };
    const text = fileText(path).slice(0, 4096 >> round);
    return [
      { role: "assistant", content: [{ type: "text", text: `I will read ${path}.` }, call], stopReason: "toolUse" },
      { role: "toolResult", toolCallId: id, toolName: TOOL.name, content: [{ type: "text", text }], isError: false },
    ];
  });
  const rest = [...rounds, finalAnswer(`Module ${turn} exports its handlers.`)].map((message) =>
    message.role === "assistant" ? reported(message, 20_000 + turn * 2500) : { ...message, timestamp: Date.now() },
  );
  return [{ role: "user", content: question(turn) }, ...rest];
}

let repeats = 0;

/** Turns from the start of `source`, over again if need be, that add up to `size`. Each has call ids of its own. */
export function takeTurns(source: Turn[], size: number, sizeOf: (turn: Turn) => number): Turn[] {
  const turns: Turn[] = [];
  for (let total = 0; total < size; ) {
    const json = JSON.stringify(source[turns.length % source.length]);
    const turn: Turn = JSON.parse(json.replaceAll('"toolu_', `"toolu_${(repeats++).toString(36).padStart(4, "0")}`));
    turns.push(turn);
    total += sizeOf(turn);
  }
  return turns;
}
