import { notFound } from "next/navigation";
import type { ReactNode } from "react";
import { Chat } from "@/components/chat";
import { Meter } from "@/components/meter";
import { messagesOf, openChat } from "@/lib/chats";
import { model } from "@/lib/model";

export default async function ChatPage({ params }: PageProps<"/chat/[id]">): Promise<ReactNode> {
  const { id } = await params;
  if (!/^[\w-]{1,64}$/.test(id)) notFound();
  const session = await openChat(id);
  const [stored, status, usage] = await Promise.all([messagesOf(session), session.status(), session.usage()]);
  return (
    <main className="chat">
      <header>
        <h1>{status.row?.label ?? "New chat"}</h1>
        <span className="badge">{model.modelId}</span>
        <Meter status={status} usage={usage} />
      </header>
      <Chat id={id} stored={stored} />
    </main>
  );
}
