import type { Storage } from "../../storage/storage.js";
import { logsFound, originOfLog, rowsFound } from "../../storage/traces.js";
import { runLogName } from "../../store/cron-runs.js";
import { keepersOf } from "../../store/log-class.js";
import type { LogOrigin } from "../../store/log-origin.js";
import { DELETION_RECORD } from "../../store/log-origin.js";
import { parentOf } from "../../store/owner.js";
import { parseSessionKey } from "../../store/parse-key.js";
import { namesIn, sessionIdsIn } from "../../store/row-references.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { TAG } from "../../store/tags.js";
import { isSafeSessionId, liveNameOf } from "../../transcript/log-name.js";

/** A key with something of the subject's. */
export interface Member {
  key: string;
  owner: string | undefined;
  /** Otherwise the key is someone else's by now, and only logs that name the owner count. */
  isWhole: boolean;
}

/** What follows a session's id in the names of its transcript, topics, checkpoints and trajectories. */
const AFTER_ID = /^(?:\.jsonl|\.trajectory|\.checkpoint\.|-topic-)/;

/**
 * A key's logs, by their first lines alone. Each comes after the one that led to it, so whoever deletes them from the
 * end can always find the rest again. Those that a row outside the `family` refers to are left out.
 */
export async function logsOf(
  storage: Storage,
  member: Member,
  row: SessionEntry | undefined,
  family: ReadonlySet<string>,
): Promise<string[]> {
  const { key, owner } = member;
  const names = await reachedFrom(storage, member, row, family);
  const [mine, others]: [string[], string[]] = [[], []];
  for await (const name of owner === undefined ? [] : logsFound(storage, { tag: TAG.key(key) })) {
    const { owner: stated, statesOwner } = await originOfLog(storage, name);
    if (statesOwner && stated !== undefined) (stated === owner ? mine : others).push(name);
  }
  if (others.length === 0) return names;
  // The key has changed hands. What both sides lead to is shared, unless a deletion's record says whose it was at the end.
  const from = async (seeds: string[], its?: SessionEntry): Promise<Set<string>> =>
    new Set(await reachedFrom(storage, { ...member, isWhole: its !== undefined }, its, family, seeds));
  const givenAway = await from(others.filter((name) => name.includes(DELETION_RECORD)));
  const [own, theirs] = [await from(mine, row), await from(others)];
  return names.filter((name) => !givenAway.has(name) && (own.has(name) || !theirs.has(name)));
}

/** The logs that a row and the key's tag lead to, or those that `seeds` do. */
async function reachedFrom(
  storage: Storage,
  { key, owner, isWhole }: Member,
  row: SessionEntry | undefined,
  family: ReadonlySet<string>,
  seeds?: readonly string[],
): Promise<string[]> {
  const found = new Map<string, LogOrigin>();
  const asked = new Set<string>();
  const isNew = (question: string): boolean => asked.size < asked.add(question).size;
  const take = async (name: string, isOwn: (origin: LogOrigin) => boolean): Promise<void> => {
    if (found.has(name)) return;
    const origin = await originOfLog(storage, name);
    if (isOwn(origin) && !(await isKeptByOthers(storage, name, family))) found.set(name, origin);
  };
  const { kind, id, parentKey } = parseSessionKey(key);
  // OpenClaw lowercases keys, and a cron job's runs are written under the job's.
  const isOfKey = (origin: LogOrigin): boolean =>
    origin.key === undefined ||
    origin.key.toLowerCase() === key.toLowerCase() ||
    (kind === "cron" && origin.key === parentKey);
  const byName = async (prefix: string, isOwn = isOfKey): Promise<void> => {
    if (isNew(`name ${prefix}`)) for await (const name of logsFound(storage, { prefix })) await take(name, isOwn);
  };
  const bySession = async (sessionId: string | undefined): Promise<void> => {
    if (sessionId === undefined || !isSafeSessionId(sessionId) || !isNew(`session ${sessionId}`)) return;
    for await (const name of logsFound(storage, { prefix: sessionId }))
      if (AFTER_ID.test(name.slice(sessionId.length))) await take(name, isOfKey);
    for await (const name of logsFound(storage, { tag: TAG.session(sessionId) })) await take(name, isOfKey);
    // What `doctor` kept of a row that it repaired.
    await byName(`row-${sessionId}.jsonl`);
  };

  if (isWhole && row) {
    for (const name of namesIn(key, row)) await byName(name, () => true);
    for (const sessionId of sessionIdsIn(row)) await bySession(sessionId);
  }
  if (isWhole && kind === "cron" && id !== undefined && parentKey === undefined) await byName(runLogName(id));
  for (const name of seeds ?? []) await take(name, () => true);
  for await (const name of seeds ? [] : logsFound(storage, { tag: TAG.key(key) }))
    await take(name, (origin) =>
      origin.statesOwner ? origin.owner === owner || (isWhole && owner === undefined && !row) : isWhole,
    );

  const isRoot =
    parentKey === undefined && kind !== "subagent" && row !== undefined && !parentOf(row) && !row.forkedFromParent;
  // The loop also reaches what it adds.
  for (const [name, origin] of found) {
    for (const other of [liveNameOf(name), ...origin.logs]) if (other.includes(".jsonl")) await byName(other);
    for (const other of origin.logs) if (other.endsWith(".jsonl")) await bySession(other.slice(0, -".jsonl".length));
    await bySession(origin.previousSessionId);
    if (origin.key !== undefined) continue;
    await bySession(origin.sessionId);
    // OpenClaw's headers do not tell a predecessor from the parent of a fork.
    if (isRoot && origin.copyOf?.endsWith(".jsonl")) await byName(origin.copyOf);
  }
  return [...found.keys()];
}

async function isKeptByOthers(storage: Storage, name: string, family: ReadonlySet<string>): Promise<boolean> {
  for (const keeper of keepersOf(liveNameOf(name)))
    for await (const [other] of rowsFound(storage, { tags: [TAG.log(keeper)] })) if (!family.has(other)) return true;
  return false;
}
