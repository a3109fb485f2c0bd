import { randomUUID } from "node:crypto";
import { ownerFields } from "../../routing/route-fields.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Runtime } from "../runtime.js";

/** Changes a key's row, starting a session first if it has none. */
export async function updateRow(
  { storage, now, newRows }: Runtime,
  key: string,
  change: (row: SessionEntry) => SessionEntry,
  signal?: AbortSignal,
): Promise<SessionEntry> {
  const stamped = (row: SessionEntry): SessionEntry => ({ ...change(row), updatedAt: now() });
  const updated = await storage.updateRow(key, (row) => row && stamped(row), { signal });
  if (updated) return updated;
  newRows.add(key);
  const fresh: SessionEntry = {
    sessionId: randomUUID(),
    updatedAt: now(),
    sessionStartedAt: now(),
    ...ownerFields(key),
  };
  return (await storage.updateRow(key, (row) => stamped(row ?? fresh), { signal, durable: true })) ?? fresh;
}
