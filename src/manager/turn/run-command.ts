import { isAbortOrTimeout } from "../../shared/abort.js";
import { hasCode } from "../../shared/error.js";
import { compactByHand } from "../compact/by-hand.js";
import type { Workbench } from "../request/workbench.js";
import { statusOf } from "../session/status.js";
import { resetSession } from "../state/switch-session.js";
import type { Command } from "./commands.js";

const number = (value: number): string => value.toLocaleString("en-US");

/** Carries out a chat command, and gives the reply to it. */
export async function runCommand(bench: Workbench, { name, argument }: Command): Promise<string> {
  switch (name) {
    case "reset":
      await bench.access.write(
        (conversation, lock) => resetSession(bench.runtime, conversation, lock, "manual"),
        bench.signal,
      );
      return "Started a new session.";
    case "compact":
      return compactOnCommand(bench, argument || undefined);
    case "status": {
      const { key, model, tokens, contextWindow, compactionCount } = await statusOf(bench);
      return [
        `Session: ${key}`,
        `Model: ${model}`,
        `Context: ${number(tokens)} / ${number(contextWindow)} tokens (${Math.round((tokens / contextWindow) * 100)}%)`,
        `🧹 Compactions: ${compactionCount}`,
      ].join("\n");
    }
  }
}

async function compactOnCommand(bench: Workbench, focus: string | undefined): Promise<string> {
  try {
    const { compacted, tokensBefore, tokensAfter } = await compactByHand(bench, { instructions: focus });
    return compacted
      ? `🧹 Compacted: ${number(tokensBefore)} → ${number(tokensAfter)} tokens.`
      : "Nothing was compacted.";
  } catch (error) {
    if (bench.signal?.aborted || !(hasCode(error, "COMPACTION_FAILED") || isAbortOrTimeout(error))) throw error;
    // The cause has gone to the logger. It can name accounts and hosts, so it is not for the chat.
    return "The summary could not be written, so the conversation is unchanged. Try again later.";
  }
}
