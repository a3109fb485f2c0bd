import { isFileUIPart } from "ai";
import { type ReactNode, useRef, useState } from "react";
import type { StoredUIMessage } from "threadkeep/ai-sdk";
import { textOf } from "@/lib/text";
import { Action } from "./action";
import { Editor } from "./editor";
import { type Decision, Part } from "./part";
import type { StoredChat } from "./use-stored-chat";
import { Versions } from "./versions";

export function Message({ message, chat }: { message: StoredUIMessage; chat: StoredChat }): ReactNode {
  const [editing, setEditing] = useState<StoredUIMessage>();
  const article = useRef<HTMLElement>(null);
  const mine = message.role === "user";
  const canDecide = !chat.busy && message === chat.messages.at(-1);

  function decide(decision: Decision): void {
    chat.addToolApprovalResponse(decision);
    article.current?.focus();
  }

  function closeEditor(): void {
    setEditing(undefined);
    article.current?.focus();
  }

  function save(text: string): void {
    if (chat.busy) return;
    chat.sendMessage({ messageId: message.id, text, files: message.parts.filter(isFileUIPart) });
    closeEditor();
  }

  return (
    <article
      ref={article}
      className="message"
      data-role={message.role}
      aria-label={mine ? "You" : "Assistant"}
      tabIndex={-1}
    >
      {editing?.id === message.id ? (
        <Editor initial={textOf(message)} onSave={save} onCancel={closeEditor} />
      ) : (
        <>
          <div className="parts">
            {message.parts.map((part, index) => (
              <Part key={index} part={part} onDecide={canDecide ? decide : undefined} />
            ))}
          </div>
          <footer>
            {message.versions && <Versions versions={message.versions} off={chat.busy} onChoose={chat.showVersion} />}
            <Action
              off={chat.busy}
              onClick={() => (mine ? setEditing(message) : chat.regenerate({ messageId: message.id }))}
            >
              {mine ? "Edit" : "Regenerate"}
            </Action>
          </footer>
        </>
      )}
    </article>
  );
}
