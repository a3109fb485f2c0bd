import { type UseChatHelpers, useChat } from "@ai-sdk/react";
import { lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { useState, useTransition } from "react";
import type { StoredUIMessage } from "threadkeep/ai-sdk";
import { afterTurn, earlierMessages, showVersion } from "@/lib/actions";
import type { MessagePage } from "@/lib/chats";

export interface StoredChat extends UseChatHelpers<StoredUIMessage> {
  busy: boolean;
  hasEarlier: boolean;
  showEarlier(): void;
  showVersion(version: string): void;
}

/** `useChat`, kept in step with what the server has stored. */
export function useStoredChat(id: string, stored: MessagePage): StoredChat {
  const [hasEarlier, setHasEarlier] = useState(stored.hasEarlier);
  const [loading, startLoading] = useTransition();
  const chat = useChat({
    id,
    messages: stored.messages,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onFinish({ isAbort, isError }) {
      // After a failure the page may hold a message that the server never got, which "Try again" needs.
      if (isError) return;
      startLoading(async () => {
        const page = await afterTurn(id);
        // The server may still be storing a stopped answer.
        if (!isAbort) showNewest(page);
      });
    },
  });

  /** Earlier pages that are on the screen stay there. */
  function showNewest(page: MessagePage): void {
    chat.setMessages((shown) => {
      const start = shown.findIndex((message) => message.id === page.messages[0]?.id);
      if (start <= 0) setHasEarlier(page.hasEarlier);
      return [...shown.slice(0, Math.max(start, 0)), ...page.messages];
    });
  }

  async function showEarlier(): Promise<void> {
    const page = await earlierMessages(id, chat.messages[0]?.id ?? "");
    chat.setMessages((shown) => [...page.messages, ...shown]);
    setHasEarlier(page.hasEarlier);
  }

  return {
    ...chat,
    busy: loading || chat.status === "submitted" || chat.status === "streaming",
    hasEarlier,
    showEarlier: () => startLoading(showEarlier),
    showVersion: (version) => startLoading(async () => showNewest(await showVersion(id, version))),
  };
}
