import type { Conversation } from "../../conversation/conversation.js";
import type { Found } from "../../recall/found.js";
import type { Query } from "../../recall/query.js";
import { hasCode } from "../../shared/error.js";
import type { Task } from "../core/task.js";
import { findInNotes } from "./notes.js";
import { type OtherChat, otherChatsOf } from "./owner-chats.js";

// What a conversation reaches beyond its own messages.

/** Each hit is read from its transcript, and a turn has room for few. */
const MOST_UNASKED_FROM_ANOTHER = 12;

/** The hits in a conversation's notes, and in the messages and notes of its owner's other conversations. */
export async function findBeyond(
  { runtime }: Task,
  conversation: Conversation,
  query: Query,
  { limit, outOfView }: { limit: number; outOfView?: boolean },
  findMessages: (chat: OtherChat, limit: number) => Promise<Found[]>,
): Promise<Found[]> {
  const inView = (id: string): boolean => conversation.view.items.some(({ entry }) => entry.id === id);
  const unasked = outOfView && { perSource: 2, inView };
  const found = await findInNotes(runtime, conversation, query, { limit, ...unasked });
  const most = outOfView ? Math.min(limit, MOST_UNASKED_FROM_ANOTHER) : limit;
  for (const chat of await otherChatsOf(runtime, conversation)) {
    const notes = await findInNotes(runtime, chat, query, { limit: most });
    for (const hit of [...(await unlessUnreadable(findMessages(chat, most))), ...notes])
      if (hit.file || hit.time >= chat.since) found.push({ ...hit, key: chat.key });
  }
  return found;
}

/** A transcript that cannot be used fails its own conversation, and no other. */
export function unlessUnreadable<T>(reading: Promise<T[]>): Promise<T[]> {
  return reading.catch((error) => {
    if (hasCode(error, "TRANSCRIPT_VERSION") || hasCode(error, "UNSAFE_ID")) return [];
    throw error;
  });
}

/** The best of all. A message that a fork shares with its parent counts where it comes first. */
export function bestOf(found: readonly Found[], limit: number): Found[] {
  const distinct = new Map<string, Found>();
  for (const hit of found) {
    const identity = `${hit.id} ${hit.time} ${hit.start}`;
    if (!distinct.has(identity)) distinct.set(identity, hit);
  }
  return [...distinct.values()].sort((a, b) => b.score - a.score || b.time - a.time).slice(0, limit);
}
