import { answeredIds } from "../../context/redelivery.js";
import { routeFields } from "../../routing/route-fields.js";
import type { Address, Target } from "../../routing/target.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { handledIdsOf, withHandledIds } from "../../store/handled-ids.js";
import { checkMessage } from "../../transcript/accept-message.js";
import { blocksOf, isText, type UserMessage } from "../../transcript/message.js";
import { guardTranscriptSize } from "../compact/byte-guard.js";
import type { Workbench } from "../request/workbench.js";
import { messageDrafts } from "../session/drafts.js";
import { updateRow } from "../state/rows.js";
import { type Command, commandIn } from "./commands.js";
import { runCommand } from "./run-command.js";
import type { TurnInput, TurnOptions, TurnResult } from "./turn-types.js";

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
  const { source = "user", messageId } = options;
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
  return { target, address, message: stamped, options };
}

/** All that happens between taking the key and calling the model. Gives an outcome if there is to be no such call. */
export async function admit(bench: Workbench, inbound: Inbound): Promise<Outcome | undefined> {
  const { runtime, access, signal } = bench;
  const conversation = await access.current(signal);
  const { source = "user", messageId } = inbound.options;
  const id = messageId === undefined ? undefined : inbound.message.idempotencyKey;
  const { view, row } = conversation;
  const answered =
    id === undefined ? undefined : handledIdsOf(row).includes(id) || answeredIds(view.carried, view.items).get(id);
  if (answered) return { kind: "duplicate", text: "" };
  const isStored = answered === false;
  const activity = source === "user" && { ...routeFields(inbound.address), lastInteractionAt: runtime.now() };

  let { message } = inbound;
  const command = source === "user" ? commandIn(message, runtime.triggers) : undefined;
  if (command) {
    const allowed = await isAllowed(bench, inbound, command);
    // A stored message shows that its reset was carried out when it first came.
    const text = !allowed
      ? "You are not allowed to use that command."
      : isStored
        ? ""
        : await runCommand(bench, command);
    if (!allowed || command.name !== "reset" || !command.rest) {
      await updateRow(runtime, access.key, (current) => ({
        ...current,
        ...activity,
        ...withHandledIds(current, id ? [id] : []),
      }));
      return { kind: "command", text };
    }
    message = command.rest;
  }

  await access.append(
    (current) =>
      messageDrafts(runtime, current, isStored ? [] : [message]).map((draft) => ({
        ...draft,
        threadkeep: { startsTurn: true },
      })),
    signal,
  );
  if (activity) await (await access.current(signal)).noteOnRow(() => activity);
  await guardTranscriptSize(bench);
  return undefined;
}

async function isAllowed(
  { runtime, access, signal }: Workbench,
  { target, address: { route } }: Inbound,
  { name }: Command,
): Promise<boolean> {
  if (!runtime.allowCommand) return true;
  const sender = route?.chatType === "direct" ? route.id : route?.sender;
  return abortable(Promise.resolve(runtime.allowCommand({ command: name, key: access.key, target, sender })), signal);
}
