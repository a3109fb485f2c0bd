import { abortable } from "../../shared/abort.js";
import type { Lock } from "../../storage/storage.js";
import type { Draft, Entry } from "../../transcript/entry.js";
import type { Conversation } from "./conversation.js";

/** Gives the entries to append. It runs under the lock, on the conversation as it is at that moment. */
export type Compose = (conversation: Conversation) => Draft[];

/** Runs under the lock, when no other write is under way. */
export type Write<T> = (conversation: Conversation, lock: Lock) => Promise<T>;

/** A way to a conversation: from inside its turn, or from outside any. */
export interface Access {
  readonly key: string;
  readonly inTurn: boolean;
  /** The conversation, up to date. */
  current(signal: AbortSignal | undefined): Promise<Conversation>;
  append(compose: Compose, signal: AbortSignal | undefined): Promise<Entry[]>;
  write<T>(work: Write<T>, signal: AbortSignal | undefined): Promise<T>;
  /** What a turn has to tell the user besides its answer. */
  readonly notices?: string[];
}

/** Takes the lock only for the moment of each write. */
export function outsideAccess(conversation: Conversation): Access {
  const write: Access["write"] = async (work, signal) => {
    const { lock, release } = await conversation.keyLock.hold(signal);
    try {
      return await conversation.write(lock, async () => {
        const result = await work(conversation, lock);
        await conversation.touchRow();
        return result;
      });
    } finally {
      await release();
    }
  };
  return {
    key: conversation.key,
    inTurn: false,
    async current(signal) {
      await abortable(conversation.refresh(), signal);
      return conversation;
    },
    append: (compose, signal) => write((_, lock) => conversation.append(compose(conversation), lock), signal),
    write,
  };
}
