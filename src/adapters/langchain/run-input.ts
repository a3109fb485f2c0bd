import { randomUUID } from "node:crypto";
import { type BaseMessage, HumanMessage } from "@langchain/core/messages";
import { type Session, ThreadkeepError, textOf, type UserMessage } from "../../index.js";
import { watchOf } from "../../shared/turn-watch.js";
import { unseenMessages } from "../shared/unseen-messages.js";
import { fromLangchainMessage } from "./from-langchain-message.js";
import { graphStep, type Input, type Run } from "./run.js";

/** Guardrails read only the last user message, so several are shown to them as one. */
const BETWEEN = "\n\u2029\n";

const textIn = (message: BaseMessage): string => textOf(fromLangchainMessage(message));

/** Gives the message that the graph needs so that its hooks judge all that the model is about to get. */
export async function showInput(
  session: Session,
  run: Run,
  state: BaseMessage[],
): Promise<{ id: string; content: string } | undefined> {
  const stored = await unseenMessages(session);
  const texts = stored.map(({ message }) => textOf(message));
  const own = texts.at(-1);
  if (own === undefined) return undefined;
  const last = state.findLast(({ type }) => type !== "system");
  const isCopy = HumanMessage.isInstance(last) && (watchOf(session)?.hasInput || textIn(last) === own);
  const copy = isCopy ? last : undefined;
  if (graphStep() > (run.startStep ?? Infinity) && stored.slice(0, copy && -1).some(({ wasReceived }) => wasReceived)) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "A beforeAgent hook ran before the received messages were in the graph, so it has not checked them. List threadkeepMiddleware() first.",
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
  const stored = (await unseenMessages(session)).slice(0, textIn(copy).split(BETWEEN).length);
  const older = new Set(state.filter((message) => message !== copy).map(({ id }) => id));
  return stored.length > 0 ? { stored, older } : undefined;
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
