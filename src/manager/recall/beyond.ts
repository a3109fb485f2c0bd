import type { Conversation } from "../../conversation/conversation.js";
import type { Found } from "../../recall/found.js";
import type { Query } from "../../recall/query.js";
import { hasCode } from "../../shared/error.js";
import type { Task } from "../core/task.js";
import type { Chat } from "./note-walls.js";
import { findInNotes, noteById } from "./notes.js";
import type { Original } from "./originals.js";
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

/** The note, or the messages of another of the owner's conversations, that an id stands for. */
export async function openBeyond(
  { runtime, signal }: Task,
  own: Chat,
  id: string,
  messagesIn: (chat: OtherChat) => Promise<Original[]>,
): Promise<Array<Original & Pick<Found, "key" | "file">>> {
  const noteIn = async (chat: Chat): Promise<Original[]> => {
    const note = await noteById(runtime, chat, id);
    return note ? [{ ...note, message: { role: "user", content: note.text } }] : [];
  };
  const ownNote = await noteIn(own);
  for (const chat of ownNote.length > 0 ? [] : await otherChatsOf(runtime, own)) {
    signal?.throwIfAborted();
    const messages = (await unlessUnreadable(messagesIn(chat))).filter(({ time }) => time >= chat.since);
    const found = [...(await noteIn(chat)), ...messages];
    if (found.length > 0) return found.map((one) => ({ ...one, key: chat.key }));
  }
  return ownNote;
}

/** A transcript that cannot be used fails its own conversation, and no other. */
function unlessUnreadable<T>(reading: Promise<T[]>): Promise<T[]> {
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
