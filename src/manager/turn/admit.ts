import { answeredIds } from "../../context/redelivery.js";
import type { Conversation } from "../../conversation/conversation.js";
import { routeFields } from "../../routing/route-fields.js";
import type { Address, Target } from "../../routing/target.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { handledIdsOf, withHandledIds } from "../../store/handled-ids.js";
import { noticesOf, type QueuedNotice, withoutNotices } from "../../store/queued-notices.js";
import { checkMessage } from "../../transcript/accept-message.js";
import type { Draft } from "../../transcript/entry.js";
import { blocksOf, isText, type UserMessage } from "../../transcript/message.js";
import { guardTranscriptSize } from "../compact/byte-guard.js";
import { type Command, commandIn } from "../core/commands.js";
import { messageDrafts } from "../core/drafts.js";
import type { Task } from "../core/task.js";
import type { TurnInput, TurnOptions, TurnResult } from "../core/turn-types.js";
import { chooseSession } from "../lifecycle/choose-session.js";
import { runCommand } from "./run-command.js";

/** A message that has arrived, checked and routed. */
export interface Inbound {
  target: Target;
  address: Address;
  message: UserMessage;
  options: TurnOptions;
}

/** How a turn ends that needs no model. */
export type Outcome = Pick<TurnResult, "kind" | "text">;

export function checkInbound(target: Target, address: Address, input: TurnInput, options: TurnOptions): Inbound {
  const message = checkMessage(typeof input === "string" ? { role: "user", content: input } : input);
  if (message.role !== "user") {
    throw new ThreadkeepError(
      "INVALID_MESSAGE",
      `A turn starts with text or a user message, not with the role ${message.role}.`,
    );
  }
  if (blocksOf(message).every((block) => isText(block) && block.text.trim() === "")) {
    throw new ThreadkeepError("INVALID_MESSAGE", "The message is blank. A turn needs some text or an attachment.");
  }
  const { source = address.parsed.kind === "cron" ? "cron" : "user", messageId } = options;
  const { route, identity, parsed } = address;
  // Where several chats share one session, a message id and a peer's id mean something only within their own chat.
  const chat =
    route && (identity || parsed.kind === "main" || !parsed.channel) ? `${route.channel}:${route.id}` : undefined;
  const senderId = route?.sender ?? chat;
  const stamped: UserMessage = {
    ...(source !== "user" && { provenance: { kind: "internal_system", sourceTool: source } }),
    ...(senderId !== undefined && { senderId }),
    ...message,
    ...(messageId !== undefined && { idempotencyKey: chat ? `${chat}:${messageId}` : messageId }),
  };
  return { target, address, message: stamped, options: { ...options, source } };
}

/** All that happens between taking the key and calling the model. Gives an outcome if there is to be no such call. */
export async function admit(task: Task, inbound: Inbound): Promise<Outcome | undefined> {
  const { runtime, handle, signal } = task;
  const conversation = await handle.current(signal);
  const { source, messageId } = inbound.options;
  const id = messageId === undefined ? undefined : inbound.message.idempotencyKey;
  const { log, row } = conversation;
  const answered =
    id === undefined
      ? undefined
      : handledIdsOf(row).includes(id) || (log && answeredIds(log.view.carried, log.view.items).get(id));
  if (answered) return { kind: "duplicate", text: "" };
  const isStored = answered === false;
  const activity = source === "user" && { ...routeFields(inbound.address), lastInteractionAt: runtime.now() };

  let { message } = inbound;
  const command = source === "user" ? commandIn(message, runtime.triggers) : undefined;
  if (!isStored && !command) await chooseSession(task, inbound.address, inbound.options);
  if (command) {
    const allowed = await isAllowed(task, inbound, command);
    // A command counts as activity, so an expired session must end before it, or the command would revive it.
    if (allowed && command.name !== "reset") await chooseSession(task, inbound.address, inbound.options);
    // A stored message shows that its reset was carried out when it first came.
    const text = !allowed
      ? "You are not allowed to use that command."
      : isStored
        ? ""
        : await runCommand(task, command);
    if (!allowed || command.name !== "reset" || !command.rest) {
      await conversation.updateRow((current) => ({
        ...current,
        ...(allowed && activity),
        ...withHandledIds(current, id ? [id] : []),
      }));
      return { kind: "command", text };
    }
    message = command.rest;
  }

  const notices = noticesOf((await handle.current(signal)).row);
  await handle.append((current) => {
    const inputs = messageDrafts(runtime, current, isStored ? [] : [message]);
    return [
      ...noticeDrafts(current, notices),
      ...inputs.map((draft) => ({ ...draft, threadkeep: { startsTurn: true } })),
    ];
  }, signal);
  if (activity || notices.length > 0) {
    await (await handle.current(signal)).noteOnRow((current) => ({ ...activity, ...withoutNotices(current, notices) }));
  }
  await guardTranscriptSize(task);
  return undefined;
}

async function isAllowed(
  { runtime, handle, signal }: Task,
  { target, address: { route } }: Inbound,
  { name }: Command,
): Promise<boolean> {
  if (!runtime.allowCommand) return true;
  const sender = route?.chatType === "direct" ? route.id : route?.sender;
  return abortable(Promise.resolve(runtime.allowCommand({ command: name, key: handle.key, target, sender })), signal);
}

/** Each entry takes its notice's id, so one that a crash left on the row is not told twice. */
function noticeDrafts({ view }: Conversation, notices: readonly QueuedNotice[]): Draft[] {
  return notices
    .filter(({ id }) => !view.branch.some((entry) => entry.id === id))
    .map(({ id, text }) => ({
      type: "custom_message",
      id,
      customType: "threadkeep.notice",
      content: `[Notice] ${text}`,
      display: false,
    }));
}
