import { plainText } from "../../compaction/chunks.js";
import { openRequestOf } from "../../context/open-request.js";
import { progressOf } from "../../context/progress.js";
import type { Item } from "../../context/view.js";
import type { Conversation } from "../../conversation/conversation.js";
import { Timeline } from "../../conversation/timeline.js";
import { entriesOf } from "../../conversation/timeline-node.js";
import { storedMessageId } from "../../routing/message-id.js";
import type { Address } from "../../routing/target.js";
import { isSameJson } from "../../shared/json.js";
import { pendingOf } from "../../store/pending.js";
import type { Message, UserMessage } from "../../transcript/message.js";
import { isSystemEvent } from "../../transcript/message.js";
import { withSpeaker } from "../../transcript/speaker.js";
import { uiOf } from "../../transcript/ui-record.js";
import type { Arrival } from "../core/arrival.js";
import type { TurnOptions } from "../core/turn-types.js";

const saysTheSame = (stored: Message | undefined, message: UserMessage): boolean =>
  stored?.role === "user" &&
  stored.senderId === message.senderId &&
  isSameJson(uiOf(stored), uiOf(message)) &&
  JSON.stringify(stored.content) === JSON.stringify(message.content);

const storedMessageOf = (item: Item | undefined): Message | undefined =>
  item?.entry.type === "message" ? item.entry.message : undefined;

/** Some channels give an edit the id of the message that it replaces. Only its content tells it from a redelivery. */
export async function isNewEdit(
  conversation: Conversation,
  { message }: Arrival,
  { replace, messageId }: TurnOptions,
): Promise<boolean> {
  if (replace === undefined || messageId === undefined) return false;
  const earlier = conversation.view.items.findLast(
    ({ stored }) => stored.role === "user" && stored.idempotencyKey === message.idempotencyKey,
  );
  if (earlier) return !saysTheSame(storedMessageOf(earlier), message);
  if (replace !== messageId) return false;
  // A compaction may have passed it.
  const timeline = await Timeline.of(conversation);
  const node = await timeline.find(replace, message.idempotencyKey);
  const [entry] = node && timeline.indexOf(node.id) !== undefined ? await entriesOf([node]) : [];
  return !saysTheSame(entry?.type === "message" ? entry.message : undefined, message);
}

/** Whether this is the message of a turn that failed, sent again. */
export async function repeatsFailed(
  conversation: Conversation,
  address: Address,
  message: UserMessage,
  { replace }: TurnOptions,
): Promise<boolean> {
  if (!pendingOf(conversation.row).unanswered?.failed) return false;
  const { view } = conversation;
  const open = openRequestOf(view);
  if (typeof open === "string") return replace === undefined && open === plainText(withSpeaker(message));
  const earlier = (isSystemEvent(message) ? [open] : progressOf(view).waiting).findLast(
    (item) => item && !item.entry.threadkeep?.received,
  );
  if (!earlier || !saysTheSame(storedMessageOf(earlier), message)) return false;
  if (replace === undefined) return true;
  const timeline = await Timeline.of(conversation);
  const replaced = await timeline.find(replace, storedMessageId(address, conversation.row, replace));
  return replaced !== undefined && timeline.versionsOf(replaced).some(({ id }) => id === earlier.entry.id);
}
