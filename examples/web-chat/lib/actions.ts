"use server";

// Anyone can call these with any arguments, so each finds out for itself who is signed in.
import { refresh, revalidatePath } from "next/cache";
import { redirect } from "next/navigation";
import { sessions } from "./agent";
import { requireUser } from "./auth";
import { type ChatPage, type Cursor, chatsOf, type MessagePage, messagesOf, openChat } from "./chats";
import { textOf } from "./text";

const TITLE_LENGTH = 60;

export async function olderChats(after: Cursor): Promise<ChatPage> {
  return chatsOf(await requireUser(), after);
}

export async function earlierMessages(id: string, before: string): Promise<MessagePage> {
  return messagesOf(await openChat(id), before);
}

/** Names a new chat, brings the sidebar and the meter up to date, and gives the messages with their versions. */
export async function afterTurn(id: string): Promise<MessagePage> {
  const session = await openChat(id);
  const [page, { row }] = await Promise.all([messagesOf(session), session.status()]);
  const text = page.messages.map(textOf).find(Boolean);
  if (text && !row?.label) await session.update({ label: [...text].slice(0, TITLE_LENGTH).join("") });
  refresh();
  return page;
}

export async function showVersion(id: string, version: string): Promise<MessagePage> {
  const session = await openChat(id);
  await session.branch(version);
  refresh();
  return messagesOf(session);
}

export async function eraseMyData(): Promise<void> {
  await sessions.erase({ owner: await requireUser() });
  revalidatePath("/", "layout");
  redirect("/");
}
