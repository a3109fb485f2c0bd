import type { Handle } from "../../conversation/handle.js";
import type { Address } from "../../routing/target.js";
import { inheritsOwner, ownerOf } from "../../store/owner.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Runtime } from "./runtime.js";
import { storedKeyOf } from "./stored-key.js";

/** A fork or sub-agent is its parent's owner's, unless its own key says whose it is. */
export function inheritedOwner(
  { conversations }: Runtime,
  key: string,
  parentKey: string,
  parent: SessionEntry | undefined,
): Partial<SessionEntry> {
  const owner = inheritsOwner(key) ? ownerOf(parentKey, parent, conversations.env.isLinked) : undefined;
  return owner === undefined ? {} : { owner };
}

/** Tells a sub-agent that may have no row yet where it comes from, which holds even if its parent has not begun. */
export async function noteDescent(runtime: Runtime, { key, conversation }: Handle, parent: Address): Promise<void> {
  if (conversation.row || !inheritsOwner(key)) return;
  const parentKey = await storedKeyOf(runtime.storage, parent);
  conversation.descent = {
    ...inheritedOwner(runtime, key, parentKey, await runtime.storage.getRow(parentKey)),
    ...(parseSessionKey(key).spawnedBy === undefined && { spawnedBy: parentKey }),
  };
}
