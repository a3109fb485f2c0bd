import type { Address } from "../../routing/target.js";
import type { Scope } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import { outsideAccess } from "../state/access.js";
import { Lease } from "../state/lease.js";

type Enter = <T>(signal: AbortSignal | undefined, work: (scope: Scope) => Promise<T>) => Promise<T>;

/** How a session's calls reach its conversation. */
export interface Door {
  enter: Enter;
  /** For work that moves the conversation, which must not happen under someone else's turn. */
  enterAlone: Enter;
}

/** Borrows the conversation for the length of each call, so that an idle session holds nothing. */
export function outsideDoor(runtime: Runtime, address: Address): Door {
  const { conversations } = runtime;
  return {
    async enter(signal, work) {
      signal?.throwIfAborted();
      const { conversation, giveBack } = await conversations.borrow(address, signal);
      try {
        const result = await work({ access: outsideAccess(conversation), signal });
        await conversations.settle(conversation.key, false);
        return result;
      } finally {
        giveBack();
      }
    },
    async enterAlone(signal, work) {
      const loan = await conversations.borrow(address, signal);
      const lease = new Lease(runtime, loan.conversation.key, signal);
      try {
        await lease.begin(loan);
        return await work({ access: lease, signal });
      } finally {
        await lease.endAndSettle(false);
      }
    },
  };
}
