import { routeFields } from "../../routing/route-fields.js";
import type { Address } from "../../routing/target.js";
import { abortable, isAbortOrTimeout } from "../../shared/abort.js";
import { hasCode } from "../../shared/error.js";
import { withHandledIds } from "../../store/handled-ids.js";
import { withUnsent } from "../../store/pending.js";
import type { UserMessage } from "../../transcript/message.js";
import { compactByHand } from "../compact/by-hand.js";
import type { Arrival } from "../core/arrival.js";
import { activityOf } from "../core/arrival.js";
import type { Command } from "../core/commands.js";
import type { Task } from "../core/task.js";
import type { TurnOptions } from "../core/turn-types.js";
import { chooseSession } from "../lifecycle/choose-session.js";
import { owesOtherChat, withOpenQuestions } from "../lifecycle/open-questions.js";
import { keptByManualReset } from "../lifecycle/parent.js";
import { resetSession } from "../lifecycle/reset.js";
import { statusOf } from "../session/status.js";

const number = (value: number): string => value.toLocaleString("en-US");

/** Carries out a chat command. Gives the reply to it or, after a reset, the message that is left to answer. */
export async function obeyCommand(
  task: Task,
  arrival: Arrival,
  command: Command,
  { send, resumeSessionId }: TurnOptions,
  wasRefused: boolean = false,
): Promise<string | UserMessage> {
  const { runtime, handle } = task;
  const { id, address, message } = arrival;
  const allowed = !wasRefused && (await isAllowed(task, arrival, command));
  // A command counts as activity, so an expired session must end before it, or the command would revive it.
  if (allowed && command.name !== "reset") await chooseSession(task, address, { source: "user", resumeSessionId });
  const text = allowed ? await runCommand(task, address, command) : "You are not allowed to use that command.";
  if (allowed && command.name === "reset" && command.rest) return command.rest;

  // The answer that is owed goes by the route on the row.
  const isActivity = allowed && !owesOtherChat(handle.conversation, arrival);
  await handle.conversation.updateRow(
    (row) => {
      const route = routeFields(address).deliveryContext ?? row.deliveryContext;
      return {
        ...row,
        ...(isActivity && activityOf(arrival, runtime.now())),
        ...withHandledIds(row, message.idempotencyKey ? [message.idempotencyKey] : []),
        ...withUnsent(row, send && { id, kind: "command", text, sessionId: row.sessionId, route, entryIds: [] }),
      };
    },
    { durable: send !== undefined },
  );
  handle.conversation.distrustCache();
  await handle.current(task.signal);
  return text;
}

export async function isAllowed(
  { runtime, handle, signal }: Task,
  { target, address: { route } }: Arrival,
  { name }: Command,
): Promise<boolean> {
  const { allow } = runtime.commands;
  if (!allow) return true;
  const sender = route?.chatType === "direct" ? route.id : route?.sender;
  return abortable(Promise.resolve(allow({ command: name, key: handle.key, target, sender })), signal);
}

async function runCommand(task: Task, address: Address, { name, argument }: Command): Promise<string> {
  switch (name) {
    case "reset": {
      const kept = await keptByManualReset(task, address);
      await task.handle.write(
        (conversation, lock) =>
          resetSession(
            task.runtime,
            conversation,
            lock,
            "manual",
            withOpenQuestions(kept, conversation, task.runtime.now()),
          ),
        task.signal,
      );
      return "Started a new session.";
    }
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
