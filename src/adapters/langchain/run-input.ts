import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { type Session, ThreadkeepError, textOf, type UserMessage } from "../../index.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { watchOf } from "../../shared/turn-watch.js";
import { unseenMessages } from "../shared/unseen-messages.js";
import { fromLangchainMessage } from "./from-langchain-message.js";
import type { Input, Run } from "./run.js";
import { hasUnchecked } from "./run-pause.js";
import { adoptRound, endingIn } from "./run-round.js";
import { isLimitNotice, lastCheckpoint } from "./run-stop.js";

/** Guardrails read only the last user message, so several are shown to them as one. */
const BETWEEN = "\n\u2029\n";

const textIn = (message: BaseMessage): string => textOf(fromLangchainMessage(message));

/** Gives the update that the graph's messages need so that its hooks judge all that the model is about to get. */
export async function showUnjudged(session: Session, run: Run, state: BaseMessage[]): Promise<object[] | undefined> {
  const shown = await showInput(session, run, state);
  // As a plain object, it stays out of the stream of messages.
  const input = shown && [{ role: "user", ...shown }];
  const round = await adoptRound(session, run);
  if (!round) {
    // A checkpointer keeps results that were blocked, and hooks would block every later message for them.
    const stale = state.slice(state.findLastIndex(AIMessage.isInstance) + 1).filter(ToolMessage.isInstance);
    if (stale.length === 0 || !run.input || (await session.status()).pendingCalls.length > 0) return input;
    return [...stale.map(({ id }) => ({ role: "remove", id })), ...(input ?? [])];
  }
  const isCopy = ({ id }: BaseMessage): boolean => run.input?.older.has(id) === false;
  const older = state.filter((message) => !isCopy(message));
  return [{ role: "remove", id: "__remove_all__" }, ...endingIn(round, older), ...(input ?? state.filter(isCopy))];
}

/** Gives the user message that the graph needs, unless it has that already. */
export async function showInput(
  session: Session,
  run: Run,
  state: BaseMessage[],
): Promise<{ id: string; content: string } | undefined> {
  const stored = await unseenMessages(session, isLimitNotice);
  const texts = stored.map(({ message }) => textOf(message));
  const own = texts.at(-1);
  if (own === undefined) return undefined;
  const last = state.findLast(({ type }) => type !== "system");
  const isCopy = HumanMessage.isInstance(last) && (watchOf(session)?.hasInput || textIn(last) === own);
  const copy = isCopy ? last : undefined;
  if (run.isAfterHook && (await hasUnchecked(session, stored.slice(0, copy && -1)))) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "A beforeAgent hook ran before the waiting messages were in the graph, so it has not checked them. List threadkeepMiddleware() first.",
    );
  }
  run.judging = "input";
  run.input = { stored, older: new Set(state.filter((message) => message !== copy).map(({ id }) => id)) };
  // A hook may have rewritten the copy already. One that only has more, such as a chat command, is the host's.
  if (copy && !textIn(copy).includes(own)) texts[texts.length - 1] = textIn(copy);
  const content = texts.join(BETWEEN);
  return copy && textIn(copy) === content ? undefined : { id: copy?.id ?? randomUUID(), content };
}

/** The input of a run that paused before the model had it. What has been received since is no part of its copy. */
export async function resumedInput(session: Session, state: BaseMessage[]): Promise<Input | undefined> {
  const copy = state.findLast(({ type }) => type !== "system");
  if (!HumanMessage.isInstance(copy)) return undefined;
  const stored = (await unseenMessages(session, isLimitNotice)).slice(0, textIn(copy).split(BETWEEN).length);
  const older = new Set(state.filter((message) => message !== copy).map(({ id }) => id));
  return stored.length > 0 ? { stored, older } : undefined;
}

/** A resumed run is past the hooks that judge input, so what has come during its pause waits for the next run. */
export async function deferArrivals(session: Session, run: Run): Promise<void> {
  const watch = watchOf(session);
  const arrivals = (await unseenMessages(session, isLimitNotice))
    .slice(run.input?.stored.length)
    .filter(({ wasReceived }) => wasReceived || watch?.hasInput);
  if (arrivals.length === 0) return;
  const nodes = Object.keys((await lastCheckpoint(run))?.checkpoint.versions_seen ?? {});
  if (!nodes.some((node) => /(?<!^ThreadkeepMiddleware)\.before_(?:agent|model)$/.test(node))) return;
  // To move a message that has overtaken a request for approval would open that request again.
  if (!watch || !arrivals.every(({ wasOverheard, wasReceived }) => wasOverheard || (wasReceived && run.input))) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "Messages have come since this run paused, and its hooks cannot check them. They still wait: run the agent in a new turn.",
    );
  }
  for (const { id, message, wasOverheard } of arrivals) {
    await watch.defer(message, !wasOverheard);
    await session.retract(id);
  }
}

/** Makes the stored input what the hooks have left of it. */
export async function keepInput(session: Session, { stored, older }: Input, state: BaseMessage[]): Promise<void> {
  const copies = state.filter((message) => HumanMessage.isInstance(message) && !older.has(message.id)).map(textIn);
  const whole = stored.map(({ message }) => textOf(message)).join(BETWEEN);
  if (copies.includes(whole)) return;
  const parts = copies.join("\n\n").split(BETWEEN);
  const kept = parts.length === stored.length ? stored : stored.slice(-1);
  const rewritten = kept.map(({ message }, at) =>
    withText(message, kept === stored ? (parts[at] ?? "") : parts.join("\n")),
  );
  // In this order a crash loses nothing, and the next run judges both.
  if (copies.length > 0) await session.append(rewritten);
  for (const { id } of stored) await session.retract(id);
}

function withText(message: UserMessage, text: string): UserMessage {
  const others = typeof message.content === "string" ? [] : message.content.filter(({ type }) => type !== "text");
  return { ...message, content: [{ type: "text", text }, ...others] };
}
