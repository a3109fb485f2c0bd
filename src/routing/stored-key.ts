import { isObject } from "../shared/json.js";
import { APART, escapeRouteId } from "../store/key-segment.js";
import type { SessionEntry } from "../store/session-entry.js";
import type { Address, Spelling } from "./target.js";

const fieldOf = (value: unknown, name: string): unknown => (isObject(value) ? value[name] : undefined);

/** The row's own spelling of `id`. An address may wrap the id, as `slack:channel:C1` and `telegram:-1:topic:5` do. */
function spellingIn(fields: unknown[], id: string): string | undefined {
  const folded = id.toLowerCase();
  const width = id.split(":").length;
  for (const field of fields) {
    if (typeof field !== "string" && typeof field !== "number") continue;
    const parts = String(field).split(":");
    // From the end, where the id is: the peer `USER` is not named by the prefix of `user:USER`.
    for (let start = Math.min(parts.length - width, 3); start >= 0; start--) {
      const spelling = parts.slice(start, start + width).join(":");
      if (spelling.toLowerCase() === folded) return spelling;
    }
  }
  return undefined;
}

/** `groupId` is no evidence: it may be lowercased like the key. */
function chatFields({ origin, deliveryContext, lastTo, route }: SessionEntry): unknown[] {
  const native = [origin?.nativeDirectUserId, origin?.nativeChannelId];
  return [...native, origin?.from, origin?.to, deliveryContext?.to, lastTo, fieldOf(fieldOf(route, "target"), "to")];
}

function threadFields({ origin, deliveryContext, lastThreadId, route }: SessionEntry): unknown[] {
  return [origin?.threadId, deliveryContext?.threadId, lastThreadId, fieldOf(fieldOf(route, "thread"), "id")];
}

/** A row that names no spelling of the id passes, unless the key leaves the id in doubt. */
function fits(fields: unknown[], id: string, needsProof: boolean | undefined): boolean {
  const named = spellingIn(fields, id);
  if (named !== undefined) return named === id;
  // Unescaped, another id may read like our escaped one.
  return !needsProof && spellingIn(fields, escapeRouteId(id)) === undefined;
}

function belongsTo({ route, hostId, identity, parsed }: Address, row: SessionEntry, spelling: Spelling): boolean {
  if (hostId !== undefined) {
    const isNamed = typeof row.hostId === "string" && row.hostId.toLowerCase() === hostId.toLowerCase();
    return isNamed ? row.hostId === hostId : !spelling.needsId;
  }
  if (!route) return true;
  const thread = route.thread ?? route.topic;
  if (thread !== undefined && !fits(threadFields(row), thread, spelling.needsThread)) return false;
  if (parsed.kind === "main") return true;
  const fields = chatFields(row);
  if (!identity) return fits(fields, route.id, spelling.needsId);
  if (identity.ids.some((id) => fits(fields, id, true))) return true;
  return !spelling.needsId && spellingIn(fields, identity.name) === undefined;
}

/**
 * The key under which a conversation's row is stored, or will be. A row in one of OpenClaw's spellings continues
 * where it is, for the exact id that it names. An id whose canonical key is held by such a row gets a key apart.
 */
export async function findStoredKey(
  address: Address,
  getRow: (key: string) => Promise<SessionEntry | undefined>,
): Promise<string> {
  const { key, given, route, hostId, identity, spellings } = address;
  const firstOwned = async (candidates: Spelling[]): Promise<string | undefined> => {
    for (const candidate of candidates) {
      const row = await getRow(candidate.key);
      if (row && belongsTo(address, row, candidate)) return candidate.key;
    }
    return undefined;
  };

  // A linked person's row on this channel comes first, or a message on another channel would cut it off.
  const preferred = await firstOwned(given ? [{ key: given }] : identity ? spellings : []);
  if (preferred) return preferred;

  const row = await getRow(key);
  if (row && belongsTo(address, row, { key })) return key;
  // The key apart stays in use after the row that displaced it has gone.
  const apart = key + APART;
  if ((route || hostId !== undefined) && (await getRow(apart))) return apart;
  return (await firstOwned(identity ? [] : spellings)) ?? (row ? apart : key);
}
