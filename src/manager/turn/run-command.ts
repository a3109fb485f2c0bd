import { isAbortOrTimeout } from "../../shared/abort.js";
import { hasCode } from "../../shared/error.js";
import { compactByHand } from "../compact/by-hand.js";
import type { Command } from "../core/commands.js";
import type { Task } from "../core/task.js";
import { resetSession } from "../lifecycle/reset.js";
import { statusOf } from "../session/status.js";

const number = (value: number): string => value.toLocaleString("en-US");

/** Carries out a chat command, and gives the reply to it. */
export async function runCommand(task: Task, { name, argument }: Command): Promise<string> {
  switch (name) {
    case "reset":
      await task.handle.write(
        (conversation, lock) => resetSession(task.runtime, conversation, lock, "manual"),
        task.signal,
      );
      return "Started a new session.";
    case "compact":
      return compactOnCommand(task, argument || undefined);
    case "status": {
      const { key, model, tokens, contextWindow, compactionCount } = await statusOf(task);
      return [
        `Session: ${key}`,
        `Model: ${model}`,
        `Context: ${number(tokens)} / ${number(contextWindow)} tokens (${Math.round((tokens / contextWindow) * 100)}%)`,
        `🧹 Compactions: ${compactionCount}`,
      ].join("\n");
    }
  }
}

async function compactOnCommand(task: Task, focus: string | undefined): Promise<string> {
  try {
    const { compacted, tokensBefore, tokensAfter } = await compactByHand(task, { instructions: focus });
    return compacted
      ? `🧹 Compacted: ${number(tokensBefore)} → ${number(tokensAfter)} tokens.`
      : "Nothing was compacted.";
  } catch (error) {
    if (task.signal?.aborted || !(hasCode(error, "COMPACTION_FAILED") || isAbortOrTimeout(error))) throw error;
    // The cause has gone to the logger. It can name accounts and hosts, so it is not for the chat.
    return "The summary could not be written, so the conversation is unchanged. Try again later.";
  }
}
