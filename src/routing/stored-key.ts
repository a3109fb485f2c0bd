import { APART, escapeRouteId, HEARTBEAT } from "../store/key-segment.js";
import { chatFields, spellingIn, threadFields } from "../store/named-ids.js";
import type { SessionEntry } from "../store/session-entry.js";
import { accountNamedBy, accountOf } from "./account.js";
import type { Address, Spelling } from "./target.js";

type GetRow = (key: string) => Promise<SessionEntry | undefined>;

/** A row that names no spelling of the id passes, unless the key leaves the id in doubt. */
function fits(fields: unknown[], id: string, needsProof: boolean | undefined): boolean {
  const named = spellingIn(fields, id);
  if (named !== undefined) return named === id;
  // Unescaped, another id may read like our escaped one.
  return !needsProof && spellingIn(fields, escapeRouteId(id)) === undefined;
}

function fitsChat(address: Address, row: SessionEntry, spelling: Spelling): boolean {
  const { route, hostId, identity, parsed, sharesAccounts } = address;
  if (hostId !== undefined) {
    const isNamed = typeof row.hostId === "string" && row.hostId.toLowerCase() === hostId.toLowerCase();
    return isNamed ? row.hostId === hostId : !spelling.needsId;
  }
  if (!route) return true;
  const lacksAccount = spelling.needsScope || (parsed.account === undefined && !sharesAccounts);
  if (lacksAccount && accountNamedBy(row) !== accountOf(route)) return false;
  const thread = route.thread ?? route.topic;
  if (thread !== undefined && !fits(threadFields(row), thread, spelling.needsThread)) return false;
  if (parsed.kind === "main") return true;
  const fields = chatFields(row);
  if (!identity) return fits(fields, route.id, spelling.needsId);
  if (identity.ids.some((id) => fits(fields, id, true))) return true;
  return !spelling.needsId && spellingIn(fields, identity.name) === undefined;
}

/** The parent that a sub-agent was started under. A session that `fork` made is only a copy of its parent. */
function parentNamedBy(row: SessionEntry): string | undefined {
  const named = row.forkedByHost ? undefined : (row.parentSessionKey ?? row.spawnedBy);
  return typeof named === "string" ? named : undefined;
}

async function isChildOf(parent: Address, row: SessionEntry, getRow: GetRow): Promise<boolean> {
  const named = parentNamedBy(row);
  if (named === undefined) return false;
  const stored = await findStoredKey(parent, getRow);
  // OpenClaw may have lowercased the parent's key since.
  return (
    named === stored ||
    (named.toLowerCase() === stored && [parent, ...parent.spellings].some(({ key }) => key === named))
  );
}

function belongsTo(
  address: Address,
  row: SessionEntry,
  spelling: Spelling,
  getRow: GetRow,
): boolean | Promise<boolean> {
  const { route, parent, isParentless } = address;
  if (isParentless) return parentNamedBy(row) === undefined;
  return parent && !route && spelling.needsScope ? isChildOf(parent, row, getRow) : fitsChat(address, row, spelling);
}

/** The keys that may have an address's row, in the order in which they are tried. `own` is its own. */
function candidatesOf({ key, given, identity, spellings }: Address, own: Spelling): Spelling[] {
  // A linked person's row on this channel comes first, or a message on another channel would cut it off.
  const candidates = identity ? [...spellings, own] : [own, ...spellings];
  return given !== undefined && given !== key ? [{ key: given }, ...candidates] : candidates;
}

/** Whether an address goes by its own key if that has this row, whatever other keys have. */
export function settlesKey(address: Address, row: SessionEntry | undefined): boolean {
  // A job's latest run goes by the job's key, and a heartbeat by its chat's.
  if (!row || address.parsed.run !== undefined || address.heartbeatOf) return false;
  const own: Spelling = { key: address.key };
  return candidatesOf(address, own)[0] === own && belongsTo(address, row, own, async () => undefined) === true;
}

/**
 * The key under which a conversation's row is stored, or will be. A row in another spelling continues where it is,
 * for the exact id, account and parent that it names. Whoever finds such a row under their own key gets a key apart.
 */
export async function findStoredKey(address: Address, getRow: GetRow): Promise<string> {
  const { key, route, hostId, isParentless, heartbeatOf } = address;
  if (heartbeatOf) {
    // A heartbeat's row names nobody, so it belongs to whoever has the row of its chat.
    const rowOfChat: GetRow = async (chat) => (await getRow(chat)) ?? getRow(chat + HEARTBEAT);
    return (await findStoredKey(heartbeatOf, rowOfChat)) + HEARTBEAT;
  }

  const own: Spelling = { key };
  let candidates = candidatesOf(address, own);
  const canBeDisplaced = route !== undefined || hostId !== undefined || isParentless;
  // With one spelling that nobody else can have, the rows have nothing to decide.
  if (candidates.length === 1 && !canBeDisplaced) return key;
  const taken = new Set<string>();
  for (let apart = ""; candidates.length > 0; apart += APART) {
    for (const candidate of candidates) {
      const row = await getRow(candidate.key + apart);
      if (!row) continue;
      if (await belongsTo(address, row, candidate, getRow)) return candidate.key + apart;
      taken.add(candidate.key + apart);
    }
    // A key apart stays in use after the row that displaced it has gone, so our own spellings are always tried once.
    const isOurs = (one: Spelling): boolean =>
      one === own || (one.needsScope === true && !one.needsId && !one.needsThread);
    const wasDisplaced = taken.has(key + apart) || (apart !== "" && taken.has(key + apart.slice(APART.length)));
    candidates = candidates.filter(
      (one) => canBeDisplaced && (wasDisplaced || taken.has(one.key + apart) || (apart === "" && isOurs(one))),
    );
  }
  let free = key;
  while (taken.has(free)) free += APART;
  return free;
}
