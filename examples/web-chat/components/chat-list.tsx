import Link from "next/link";
import { useParams } from "next/navigation";
import { type ReactNode, useState, useTransition } from "react";
import { olderChats } from "@/lib/actions";
import type { ChatPage } from "@/lib/chats";

export function ChatList({ newest, onChoose }: { newest: ChatPage; onChoose: () => void }): ReactNode {
  const current = useParams().id;
  const [older, setOlder] = useState<ChatPage[]>([]);
  const [loading, startLoading] = useTransition();
  const { chats, next } = older.at(-1) ?? newest;

  function showOlder(): void {
    if (next && !loading) startLoading(async () => setOlder([...older, await olderChats(next)]));
  }

  return (
    <nav aria-label="Your chats" aria-busy={loading}>
      {chats.length === 0 && <p className="muted">No chats yet.</p>}
      <ul>
        {chats.map(({ id, title }) => (
          <li key={id}>
            <Link href={`/chat/${id}`} prefetch={false} aria-current={id === current && "page"} onClick={onChoose}>
              {title}
            </Link>
          </li>
        ))}
      </ul>
      {(next || older.length > 0) && (
        <div className="pager">
          <button type="button" aria-disabled={older.length === 0} onClick={() => setOlder(older.slice(0, -1))}>
            Newer
          </button>
          <span aria-live="polite">Page {older.length + 1}</span>
          <button type="button" aria-disabled={!next} onClick={showOlder}>
            Older
          </button>
        </div>
      )}
    </nav>
  );
}
