"use client";

import type { FileUIPart } from "ai";
import { type ReactNode, useRef } from "react";
import type { MessagePage } from "@/lib/chats";
import { Action } from "./action";
import { Composer } from "./composer";
import { Message } from "./message";
import { useStoredChat } from "./use-stored-chat";

const SUGGESTIONS = ["What time is it?", "Remember that I prefer short answers", "Count to 1000"];

export function Chat({ id, stored }: { id: string; stored: MessagePage }): ReactNode {
  const chat = useStoredChat(id, stored);
  const scroller = useRef<HTMLDivElement>(null);

  function send(text: string, files: FileUIPart[] = []): void {
    chat.sendMessage(text ? { text, files } : { files });
    scroller.current?.scrollTo({ top: 0 });
  }

  return (
    <>
      <div className="scroller" ref={scroller}>
        {/* While it is busy, a screen reader waits, and then reads the answer whole. */}
        <div className="messages" role="log" aria-label="Messages" aria-busy={chat.busy}>
          {chat.hasEarlier && (
            <Action off={chat.busy} onClick={chat.showEarlier}>
              Show earlier messages
            </Action>
          )}
          {chat.messages.length === 0 && (
            <div className="welcome">
              <h2>What is on your mind?</h2>
              <div className="row">
                {SUGGESTIONS.map((text) => (
                  <button key={text} type="button" onClick={() => send(text)}>
                    {text}
                  </button>
                ))}
              </div>
            </div>
          )}
          {chat.messages.map((message, index) => (
            // Keyed by what comes before it, so that its buttons keep the focus when another version is chosen.
            <Message key={chat.messages[index - 1]?.id ?? ""} message={message} chat={chat} />
          ))}
          {chat.status === "submitted" && <p className="muted">Thinking…</p>}
          {chat.error && (
            <div className="row">
              <p role="alert">{chat.error.message}</p>
              <button type="button" onClick={() => chat.regenerate()}>
                Try again
              </button>
            </div>
          )}
        </div>
      </div>
      <Composer busy={chat.busy} onSend={send} onStop={chat.stop} />
    </>
  );
}
