import { parseSessionKey, type Session } from "threadkeep";
import { type StoredUIMessage, toUIMessages } from "threadkeep/ai-sdk";
import { sessions } from "./agent";
import { requireUser } from "./auth";

const CHATS_PER_PAGE = 10;
const MESSAGES_PER_PAGE = 40;

export interface Cursor {
  key: string;
  updatedAt: number;
}

export interface ChatPage {
  chats: { id: string; title: string }[];
  next?: Cursor;
}

export interface MessagePage {
  messages: StoredUIMessage[];
  hasEarlier: boolean;
}

/** The owner comes from the sign-in, so whatever id a client sends can only name one of their own chats. */
export async function openChat(id: string): Promise<Session> {
  return sessions.open({ owner: await requireUser(), chat: id });
}

export async function chatsOf(owner: string, after?: Cursor): Promise<ChatPage> {
  const rows = await sessions.list({ owner, after, limit: CHATS_PER_PAGE + 1 });
  const shown = rows.slice(0, CHATS_PER_PAGE);
  const last = rows.length > shown.length ? shown.at(-1) : undefined;
  return {
    chats: shown.map(({ key, label }) => ({ id: parseSessionKey(key).id ?? "", title: label ?? "Untitled chat" })),
    next: last && { key: last.key, updatedAt: last.updatedAt },
  };
}

export async function messagesOf(session: Session, before?: string): Promise<MessagePage> {
  const messages = await toUIMessages(session, { before, limit: MESSAGES_PER_PAGE + 1 });
  return { messages: messages.slice(-MESSAGES_PER_PAGE), hasEarlier: messages.length > MESSAGES_PER_PAGE };
}
