import type { ReactNode } from "react";
import { Sidebar } from "@/components/sidebar";
import { requireUser } from "@/lib/auth";
import { chatsOf } from "@/lib/chats";
import "./sidebar.css";
import "./chat.css";

export default async function ChatLayout({ children }: { children: ReactNode }): Promise<ReactNode> {
  const user = await requireUser();
  return (
    <div className="shell">
      <a className="skip" href="#message">
        Skip to the message box
      </a>
      <Sidebar user={user} newest={await chatsOf(user)} />
      {children}
    </div>
  );
}
