import { createSessionManager } from "threadkeep";
import { strictProvider } from "threadkeep/testing";
import { Player, readTurns } from "../../src/cli/simulate/replay.js";
import { type Setting, showContext, showTotals, showWork } from "./display.js";

/** Replays a transcript against a provider that refuses any request that overflows or is not valid. */
export async function replayFile({ dir, contextWindow }: Setting, path: string): Promise<void> {
  const turns = await readTurns(path);
  if (turns.length === 0) throw new Error(`${path} holds no user message. Is it an OpenClaw or pi transcript?`);
  const sessions = createSessionManager({ dir, model: { id: "demo/replay", contextWindow }, llm: "offline" });
  const player = new Player();
  const llm = strictProvider({ contextWindow, reply: player.reply });
  const session = sessions.open("replay");
  showWork(sessions);
  try {
    for (const [index, turn] of turns.entries()) {
      await player.play(sessions, "replay", turn, llm);
      showContext(`turn ${index + 1}`, await session.status());
    }
    showTotals(llm.stats, await session.status());
  } finally {
    await sessions.close();
  }
}
