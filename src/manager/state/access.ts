import { abortable } from "../../shared/abort.js";
import type { Draft, Entry } from "../../transcript/entry.js";
import type { Conversation } from "./conversation.js";

/** Gives the entries to append. It runs under the lock, on the conversation as it is at that moment. */
export type Compose = (conversation: Conversation) => Draft[];

/** A way to a conversation: from inside its turn, or from outside any. */
export interface Access {
  readonly key: string;
  readonly inTurn: boolean;
  /** The conversation, up to date. */
  current(signal: AbortSignal | undefined): Promise<Conversation>;
  append(compose: Compose, signal: AbortSignal | undefined): Promise<Entry[]>;
}

/** Takes the lock only for the moment of each write. */
export function outsideAccess(conversation: Conversation): Access {
  return {
    key: conversation.key,
    inTurn: false,
    async current(signal) {
      await abortable(conversation.refresh(), signal);
      return conversation;
    },
    async append(compose, signal) {
      const { lock, release } = await conversation.keyLock.hold(signal);
      try {
        return await conversation.write(lock, () => conversation.append(compose(conversation), lock));
      } finally {
        await release();
      }
    },
  };
}
