"use client";

import Link from "next/link";
import { type ReactNode, useState } from "react";
import { signOut } from "@/app/sign-in/actions";
import type { ChatPage } from "@/lib/chats";
import { ChatList } from "./chat-list";
import { EraseButton } from "./erase-button";

/** On a phone it folds into a bar, and takes the chat's place while it is open. */
export function Sidebar({ user, newest }: { user: string; newest: ChatPage }): ReactNode {
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <aside className="sidebar" data-open={open}>
      <div className="bar">
        <button type="button" className="menu" aria-expanded={open} onClick={() => setOpen(!open)}>
          Chats
        </button>
        <strong>Threadkeep</strong>
        <Link className="button" href="/" prefetch={false} onClick={close}>
          New chat
        </Link>
      </div>
      {/* The key takes the list back to its first page when another chat becomes the newest. */}
      <ChatList key={newest.chats[0]?.id} newest={newest} onChoose={close} />
      <footer>
        <p>
          Signed in as <strong>{user}</strong> <span className="badge">stub</span>
        </p>
        <form action={signOut}>
          <button type="submit">Sign out</button>
        </form>
        <EraseButton />
      </footer>
    </aside>
  );
}
