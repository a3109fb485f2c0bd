import type { Address } from "../../routing/target.js";
import { outsideAccess } from "../state/access.js";
import type { Conversations } from "../state/conversations.js";
import type { Enter } from "./session-handle.js";

/** Borrows the conversation for the length of each call, so that an idle session holds nothing. */
export function enterFromOutside(conversations: Conversations, address: Address): Enter {
  return async (signal, work) => {
    signal?.throwIfAborted();
    const { conversation, giveBack } = await conversations.borrow(address, signal);
    try {
      return await work({ access: outsideAccess(conversation), signal });
    } finally {
      giveBack();
    }
  };
}
