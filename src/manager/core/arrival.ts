import { progressOf } from "../../context/progress.js";
import type { Conversation } from "../../conversation/conversation.js";
import { accountOf } from "../../routing/account.js";
import { chatOf, plainIdAccountOf, storedMessageId } from "../../routing/message-id.js";
import { routeFields } from "../../routing/route-fields.js";
import type { Address, Target } from "../../routing/target.js";
import { ThreadkeepError } from "../../shared/error.js";
import { isObject, parseJson } from "../../shared/json.js";
import type { Storage } from "../../storage/storage.js";
import { allTextsOf } from "../../storage/texts-of.js";
import { handledIdsOf, inheritedIdsOf } from "../../store/handled-ids.js";
import type { InboxItem } from "../../store/pending.js";
import { inboxLogName } from "../../store/pending.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { CheckedMessage, MessageInput } from "../../transcript/accept-message.js";
import { checkMessage } from "../../transcript/accept-message.js";
import { newEntryId } from "../../transcript/entry.js";
import type { UserMessage } from "../../transcript/message.js";
import { blocksOf, isSystemEvent, isText } from "../../transcript/message.js";
import type { TurnOptions } from "./turn-types.js";

/** A message that has arrived, checked and routed. */
export interface Arrival {
  /** The id that its entry is to have. */
  id: string;
  target: Target;
  address: Address;
  message: UserMessage;
  /** `false` for talk that needs no reply. */
  answer: boolean;
  /** The channel's id for it, as the host gave it. */
  messageId?: string;
  /** It takes the place of a stored message, and so is no duplicate of that. */
  isCopy?: boolean;
}

export function sourceOf({ parsed }: Address, given?: TurnOptions["source"]): NonNullable<TurnOptions["source"]> {
  return given ?? (parsed.kind === "cron" ? "cron" : "user");
}

export function checkArrival(
  target: Target,
  address: Address,
  input: string | MessageInput,
  { source: given, messageId, answer = true }: Pick<TurnOptions, "source" | "messageId"> & { answer?: boolean },
): Arrival {
  const message: CheckedMessage = typeof input === "string" ? { role: "user", content: input } : checkMessage(input);
  if (message.role !== "user") {
    throw new ThreadkeepError(
      "INVALID_MESSAGE",
      `A turn starts with text or a user message, not with the role ${message.role}.`,
    );
  }
  if (blocksOf(message).every((block) => isText(block) && block.text.trim() === "")) {
    throw new ThreadkeepError("INVALID_MESSAGE", "The message is blank. A turn needs some text or an attachment.");
  }
  const source = sourceOf(address, given);
  const { route, parsed } = address;
  const senderId = route?.sender ?? chatOf(address);
  const isShared = route && (route.chatType !== "direct" || parsed.kind === "main");
  const speaker = source === "user" && isShared && (route.peerName?.trim() || route.sender);
  const stamped: UserMessage = {
    ...(source !== "user" && { provenance: { kind: "internal_system", sourceTool: source } }),
    ...(senderId !== undefined && { senderId }),
    ...(speaker && { speaker }),
    ...message,
    ...(messageId !== undefined && { idempotencyKey: storedMessageId(address, undefined, messageId) }),
  };
  return { id: newEntryId(), target, address, message: stamped, answer, messageId };
}

/** Where accounts share a session, its row decides how an id is stored. Call it before the arrival changes the route. */
export async function placeArrival(conversation: Conversation, arrival: Arrival): Promise<Arrival> {
  const { address, message, messageId } = arrival;
  if (!address.sharesAccounts || !address.route) return arrival;
  let { row } = conversation;
  if (row?.plainIdAccount === undefined && accountOf(address.route) !== plainIdAccountOf(row)) {
    row = await conversation.updateRow((current) => ({ ...current, plainIdAccount: plainIdAccountOf(current) }));
  }
  if (messageId === undefined) return arrival;
  return { ...arrival, message: { ...message, idempotencyKey: storedMessageId(address, row, messageId) } };
}

/** Whether a message with this id has been dealt with, or `undefined` if none is known. */
export function isHandled(
  { row, log }: Pick<Conversation, "row" | "log">,
  messageId: string | undefined,
): boolean | undefined {
  if (messageId === undefined) return undefined;
  const isEarlier = handledIdsOf(row).includes(messageId) || inheritedIdsOf(log?.reader.header).includes(messageId);
  return isEarlier || (log && progressOf(log.view).ids.get(messageId));
}

/** What a user's message changes on the row. */
export function activityOf({ address, message }: Arrival, now: number): Partial<SessionEntry> {
  return isSystemEvent(message) ? {} : { ...routeFields(address), lastInteractionAt: now };
}

/** An arrival as an inbox holds it. */
export type Queued = Omit<Arrival, "address">;

export function queuedLine({ id, target, message, answer, isCopy }: Arrival, key: string): string {
  // An id may be a bigint, and means the same as text.
  return JSON.stringify({ threadkeep: { key }, id, target, message, answer, isCopy }, (_, value) =>
    typeof value === "bigint" ? String(value) : value,
  );
}

/** An item whose log has gone has entered the transcript already. */
export async function readArrivals(storage: Storage, items: readonly InboxItem[]): Promise<Queued[]> {
  const arrivals: Queued[] = [];
  for (const item of items) {
    const name = inboxLogName(item);
    const lines = await allTextsOf(storage, name);
    const stored = parseJson(lines.join(""));
    if (isObject(stored) && isObject(stored.message) && stored.message.role === "user")
      arrivals.push({ ...(stored as Queued), id: item.id });
    else if (lines.length > 0)
      throw new ThreadkeepError(
        "STORE_CORRUPT",
        `The received message in ${storage.locate(name)} cannot be read. Repair that file, or delete it.`,
      );
  }
  return arrivals;
}
