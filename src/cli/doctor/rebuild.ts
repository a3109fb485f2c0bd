import { accountBehind, DEFAULT_ACCOUNT, UNKNOWN_ACCOUNT } from "../../routing/account.js";
import { ownerFields } from "../../routing/route-fields.js";
import { isObject } from "../../shared/json.js";
import { applyPatch, isRow, type RowPatch } from "../../storage/files/row-patch.js";
import type { Rows } from "../../storage/files/store-format.js";
import { keptByReset } from "../../store/carry-over.js";
import { parseSessionKey } from "../../store/parse-key.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { writerOf } from "../shared/transcripts.js";
import { Lineage, type Trace } from "./lineage.js";

export interface Rebuilt {
  rows: Rows;
  /** The keys whose session was taken from a transcript's header. */
  fromHeaders: string[];
  /** The keys that were known, and that have no session left. */
  lost: string[];
}

export function rowFor(key: string, { id = "", log, header, startedAt, activeAt }: Trace): SessionEntry {
  const sessionFile = log.name === `${id}.jsonl` ? undefined : log.name;
  const times = { updatedAt: activeAt, sessionStartedAt: startedAt, lastInteractionAt: activeAt };
  const { account, owner, parent } = header?.threadkeep ?? {};
  const known = {
    ...accountFields(key, account),
    ...(typeof owner === "string" && { owner }),
    ...(typeof parent === "string" && {
      parentSessionKey: parent,
      forkedByHost: parseSessionKey(key).kind !== "subagent" || undefined,
    }),
  };
  return {
    ...known,
    ...ownerFields(key, known),
    sessionId: id,
    sessionFile,
    ...times,
  };
}

/** A row that names no account would be the default account's, and an older header does not say whose the chat was. */
function accountFields(key: string, account: unknown): Partial<SessionEntry> {
  if (typeof account === "string") return account === DEFAULT_ACCOUNT ? {} : { lastAccountId: account };
  return accountBehind(key, undefined) ? { lastAccountId: UNKNOWN_ACCOUNT, plainIdAccount: DEFAULT_ACCOUNT } : {};
}

const isFor = (key: string, trace: Trace): boolean => trace.key === key || trace.key === writerOf(key);

/** Makes a store of what was salvaged, then the journal, then the headers. */
export function rebuildStore(salvaged: Rows, patches: readonly RowPatch[], traces: readonly Trace[]): Rebuilt {
  const deleted = patches.flatMap(({ key, was, now }) => (was && !now && writerOf(key) === key ? was.sessionId : []));
  const lineage = new Lineage(traces, deleted);
  const rows: Rows = new Map();
  for (const [key, row] of salvaged) {
    const trace = isRow(row) ? lineage.live.get(row.sessionId) : undefined;
    // Damage can splice two rows into one. OpenClaw may have lowercased a key, and `hostId` then vouches for it.
    const isLowercased = isRow(row) && row.hostId !== undefined && trace?.key?.toLowerCase() === key;
    rows.set(key, !trace || isFor(key, trace) || isLowercased ? row : null);
  }
  for (const patch of patches) {
    const { key, was } = patch;
    const trace = was && lineage.live.get(was.sessionId);
    // A patch names its key's session, so it stands even where the row is gone.
    const seed = was ? { updatedAt: 0, ...(trace && rowFor(key, trace)), ...was } : undefined;
    const row = applyPatch(rows.get(key) ?? seed, patch);
    if (row === undefined) rows.delete(key);
    else rows.set(key, row);
  }
  return completeRows(rows, lineage, () => true);
}

/** Mends invalid rows. Where `isInDoubt`, it also adds missing rows and moves on those whose session is over. */
export function completeRows(known: Rows, lineage: Lineage, isInDoubt: (trace: Trace | undefined) => boolean): Rebuilt {
  const rows: Rows = new Map();
  for (const [key, row] of known) {
    if (!isRow(row)) continue;
    // A cron run's session is over by design.
    const isOver = writerOf(key) === key && lineage.over.has(row.sessionId) && isInDoubt(lineage.current.get(key));
    if (!isOver) rows.set(key, row);
  }
  const taken = new Set([...rows].flatMap(([key, row]) => (isRow(row) && writerOf(key) === key ? row.sessionId : [])));
  const fromHeaders: string[] = [];
  for (const [key, trace] of lineage.current) {
    if (rows.has(key) || taken.has(trace.id ?? "") || !(known.has(key) || isInDoubt(trace))) continue;
    const old = known.get(key);
    const kept = isRow(old) ? keptByReset(old) : isObject(old) ? old : {};
    const { lastAccountId, plainIdAccount, ...found } = rowFor(key, trace);
    // A row that is left knows its account, also by naming none.
    rows.set(key, { ...(!isRow(old) && { lastAccountId, plainIdAccount }), ...kept, ...found });
    fromHeaders.push(key);
  }
  return { rows, fromHeaders, lost: [...known.keys()].filter((key) => !rows.has(key)) };
}
