import { statSync } from "node:fs";
import { createSessionManager, type Llm, type SessionManager, type SessionManagerOptions } from "threadkeep";
import { MODEL, reported, SYSTEM, TOOL, tokensIn } from "../workload.js";
import { CONVERSATION } from "./contender.js";
import { sourceTurns, type Turn, takeTurns } from "./recording.js";

/** A history of `megabytes` with compactions, or one of `tokens` without. */
export type HistorySize = { megabytes: number } | { tokens: number };

const BYTES_PER_COMPACTION = 800_000;
const ENTRY_OVERHEAD = 110;

const bytesOf = (turn: Turn): number => JSON.stringify(turn).length + turn.length * ENTRY_OVERHEAD;

/** Writes a history with our manager, and resolves to the path of its transcript, which the peers then copy. */
export async function writeHistory(dir: string, size: HistorySize): Promise<string> {
  const source = sourceTurns();
  const span = (bytes: number): Turn[] => takeTurns(source, bytes, bytesOf);
  const options: SessionManagerOptions = { dir, model: MODEL, llm: "offline", commands: false };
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
    await play(sessions, span(BYTES_PER_COMPACTION));
    await compact(sessions);
    // Every size ends half-way to the next compaction, so all have the same live context.
    await play(sessions, span(BYTES_PER_COMPACTION / 2));
  } else await play(sessions, takeTurns(source, size.tokens, tokensIn));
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

async function play(sessions: SessionManager, turns: Turn[]): Promise<void> {
  for (const [input, ...rest] of turns) {
    await sessions.turn(CONVERSATION, { ...input, timestamp: Date.now() }, async (session) => {
      for (const message of rest) {
        if (message.role === "toolResult") await session.append({ ...message, timestamp: Date.now() });
        else
          await session.step(async (r) => reported(message, tokensIn(r.messages)), { system: SYSTEM, tools: [TOOL] });
      }
    });
  }
}
