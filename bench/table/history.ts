import { statSync } from "node:fs";
import {
  type AssistantMessage,
  createSessionManager,
  type Llm,
  type LlmRequest,
  type SessionManager,
  type SessionManagerOptions,
} from "threadkeep";
import { MODEL, reported, SYSTEM, TOOL, tokensIn } from "../workload.js";
import { CONVERSATION } from "./contender.js";
import { type Recording, sourceTurns, type Turn, takeTurns } from "./recording.js";

/** A history of `megabytes` with compactions, or one of `tokens` without. */
type HistorySize = { megabytes: number } | { tokens: number };

/** Unless `answers` says otherwise, they come with usage from the model that resumes. */
export type History = HistorySize & { answers?: "no-usage" | "other-model" };

const OTHER_MODEL = "claude-opus-4-1";

const BYTES_PER_COMPACTION = 800_000;
const ENTRY_OVERHEAD = 110;

const bytesOf = (turn: Turn): number => JSON.stringify(turn).length + turn.length * ENTRY_OVERHEAD;

/** Writes a history with our manager, and resolves to the path of its transcript, which the peers then copy. */
export async function writeHistory(dir: string, size: History, recording?: Recording): Promise<string> {
  const { answers } = size;
  const source = sourceTurns(recording);
  const model = answers === "other-model" ? { ...MODEL, id: `anthropic/${OTHER_MODEL}` } : MODEL;
  const span = (bytes: number): Turn[] => takeTurns(source, bytes, bytesOf);
  const options: SessionManagerOptions = { dir, model, llm: "offline", commands: false };
  const compactions = "megabytes" in size ? Math.floor((size.megabytes * 1e6 - 1) / BYTES_PER_COMPACTION) : 0;

  // Playing 200 MB step by step would take minutes, so spans that have long left the context are written in bulk.
  const bulk = createSessionManager({ ...options, llm: briefSummary, tokenCounter: (text) => text.length >> 2 });
  for (let done = 1; done < compactions; done++) {
    await bulk.open(CONVERSATION).append(span(BYTES_PER_COMPACTION).flat());
    await compact(bulk);
  }
  await bulk.close();

  const sessions = createSessionManager(options);
  if ("megabytes" in size) {
    await play(sessions, span(BYTES_PER_COMPACTION), answers);
    await compact(sessions);
    // Every size ends half-way to the next compaction, so all have the same live context.
    await play(sessions, span(BYTES_PER_COMPACTION / 2), answers);
  } else await play(sessions, takeTurns(source, size.tokens, tokensIn), answers);
  const { transcript } = await sessions.open(CONVERSATION).status();
  await sessions.close();
  if (!transcript) throw new Error("No transcript was written.");
  const megabytes = statSync(transcript).size / 1e6;
  if ("megabytes" in size && Math.abs(megabytes / size.megabytes - 1) > 0.25) {
    throw new Error(`The history has ${megabytes} MB, not ${size.megabytes}.`);
  }
  return transcript;
}

const briefSummary: Llm = async () => ({
  role: "assistant",
  content: [{ type: "text", text: "## Goal\nThe user and the assistant worked on the code." }],
});

async function compact(sessions: SessionManager): Promise<void> {
  await sessions.open(CONVERSATION).compact({ keepRecent: true });
}

function answerTo({ messages }: LlmRequest, recorded: AssistantMessage, answers: History["answers"]): AssistantMessage {
  const answer = reported(recorded, tokensIn(messages));
  if (answers === "no-usage") return { ...answer, usage: undefined };
  return answers === "other-model" ? { ...answer, model: OTHER_MODEL } : answer;
}

async function play(sessions: SessionManager, turns: Turn[], answers: History["answers"]): Promise<void> {
  for (const [input, ...rest] of turns) {
    await sessions.turn(CONVERSATION, { ...input, timestamp: Date.now() }, async (session) => {
      for (const message of rest) {
        if (message.role === "toolResult") await session.append({ ...message, timestamp: Date.now() });
        else await session.step(async (r) => answerTo(r, message, answers), { system: SYSTEM, tools: [TOOL] });
      }
    });
  }
}
