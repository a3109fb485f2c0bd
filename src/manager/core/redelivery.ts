import type { Conversation } from "../../conversation/conversation.js";
import { Timeline } from "../../conversation/timeline.js";
import { handledIdsOf, inheritedIdsOf } from "../../store/handled-ids.js";
import { isHandled } from "./arrival.js";

/** Half the shortest list of remembered ids. So many pairs of random ids are in order once in 65,536 times. */
const PAIRS = 16;

/** Like `isHandled`, but for an id that is older than those at hand it reads the key's history. */
export async function wasHandled(conversation: Conversation, id: string | undefined): Promise<boolean | undefined> {
  const known = isHandled(conversation, id);
  if (known !== undefined || id === undefined || !mayBeForgotten(conversation, id)) return known;
  let session: Timeline | undefined = await Timeline.of(conversation);
  for (; session; session = await session.earlierSession()) if (await session.find(id)) return true;
  return undefined;
}

function mayBeForgotten({ row, log }: Conversation, id: string): boolean {
  const summarised = log?.view.carried.messageIds ?? [];
  const lists = [handledIdsOf(row), inheritedIdsOf(log?.reader.header)];
  return (
    precedes(id, summarised.length, (at) => summarised[at]?.[0]) ||
    lists.some((ids) => precedes(id, ids.length, (at) => ids[at]))
  );
}

/** Whether a list counts upwards, as most channels' ids do, from somewhere after this id. */
function precedes(id: string, length: number, idAt: (at: number) => string | undefined): boolean {
  if (length < 2 * PAIRS || !isLower(id, idAt(PAIRS))) return false;
  // Chats that share a session count apart, and each puts its name before its ids.
  if (chatIn(id) !== chatIn(idAt(PAIRS))) return false;
  return Array.from({ length: PAIRS }).every((_, at) => isLower(idAt(at), idAt(length - PAIRS + at)));
}

const chatIn = (id: string = ""): string => id.slice(0, id.lastIndexOf(":") + 1);

/** Numbers compare by their length first. */
const isLower = (a: string = "", b: string = ""): boolean => (a.length === b.length ? a < b : a.length < b.length);
