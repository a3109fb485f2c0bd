import { fileNameOf } from "../shared/text.js";
import type { Storage } from "../storage/storage.js";
import { logsFound } from "../storage/traces.js";
import { checkpointsOf } from "../store/checkpoint.js";
import type { SessionEntry } from "../store/session-entry.js";
import { TAG } from "../store/tags.js";
import type { Entry, Header } from "../transcript/entry.js";

/** The log that a transcript was copied from. Only the last part of the path counts, so a copied folder uses its own. */
export function parentNameOf(header: Header | undefined): string | undefined {
  return typeof header?.parentSession === "string" ? fileNameOf(header.parentSession) : undefined;
}

/** Whether a transcript began as its key's next session, and not as a copy of another transcript. */
export function followsReset(header: Header | undefined): boolean {
  const { previousLog, previousSessionId, resetReason } = header?.threadkeep ?? {};
  if (typeof previousLog === "string") return true;
  return previousSessionId !== undefined && resetReason === undefined && header?.parentSession === undefined;
}

/** The archive of the session that a reset ended just before a transcript. Older headers give only that session's id. */
export async function archiveBefore(storage: Storage, header: Header | undefined): Promise<string | undefined> {
  if (!header?.threadkeep || !followsReset(header)) return undefined;
  const { key, previousLog, previousSessionId } = header.threadkeep;
  if (typeof previousLog === "string") return previousLog;
  for await (const name of logsFound(storage, { tag: TAG.key(key) }))
    if (name.includes(`${previousSessionId}.jsonl.reset.`)) return name;
  return undefined;
}

/** OpenClaw's headers do not tell a successor from a fork, but its checkpoints do. */
export function wasCompactedIn(row: SessionEntry, log: string): boolean {
  return checkpointsOf(row).some(
    ({ preCompaction }) => preCompaction.sessionId && log.includes(preCompaction.sessionId),
  );
}

/** The same for an entry and its copy in a successor. OpenClaw's short ids are unique only within a file. */
export function identityOf({ id, timestamp }: Entry): string {
  return `${id} ${JSON.stringify(timestamp)}`;
}

/** Whether a transcript's parent is the key's own. The child's word is never enough, since a fork names its parent too. */
export async function isOwnParent(
  storage: Storage,
  { key, row }: { key: string; row: SessionEntry },
  child: Header | undefined,
  parent: { name: string; header: Header | undefined },
): Promise<boolean> {
  if (parent.header?.threadkeep) return parent.header.threadkeep.key === key;
  if (wasCompactedIn(row, parent.name)) return true;
  // The row forgets old checkpoints. A file that names no key must then be one that this key left, and no other has.
  const previous = child?.threadkeep?.previousSessionId;
  if (previous === undefined || previous !== parent.header?.id) return false;
  const holders = [`${previous}.jsonl`, parent.name].map((name) => storage.findRows({ tags: [TAG.log(name)] }));
  return (await Promise.all(holders))
    .flat()
    .every(([other, its]) => other === key || (its.sessionId !== previous && !wasCompactedIn(its, parent.name)));
}
