import { accountBehind } from "../../routing/account.js";
import { ThreadkeepError } from "../../shared/error.js";
import type { JsonObject } from "../../shared/json.js";
import { isHeldByOpenClaw } from "../../storage/files/openclaw-lock.js";
import type { Lock, Storage } from "../../storage/storage.js";
import { textsOf } from "../../storage/texts-of.js";
import { isUnknownType, newHeader } from "../../transcript/entry.js";
import { archiveName } from "../../transcript/log-name.js";
import { asEntry, asHeader, parseRecord } from "../../transcript/parse-line.js";
import { writerOf } from "../shared/transcripts.js";
import { type Examination, type KeyedRow, keepOriginal } from "./examination.js";
import { type Damage, type Outline, outlineOf, scanTranscript } from "./scan-transcript.js";

/** Ends the name of a repaired transcript until it has been compared with the original. */
export const DRAFT_SUFFIX = ".repair";

export function headerLine([key, row]: KeyedRow): string {
  const { sessionId, sessionStartedAt } = row;
  const timestamp = new Date(Number(sessionStartedAt)).toJSON() ?? new Date().toISOString();
  return JSON.stringify(newHeader(sessionId, timestamp, process.cwd(), writerOf(key), accountBehind(key, row)));
}

/** Rewrites a transcript the way that readers bridge it. The caller holds the locks of its keys. */
export async function repairTranscript(
  { storage, folder, signal }: Examination,
  name: string,
  owner: KeyedRow | undefined,
  lock: Lock | undefined,
): Promise<string[]> {
  const version = (await storage.statLog(name))?.version;
  const checkIdle = async (): Promise<void> => {
    if ((folder && isHeldByOpenClaw(folder, name)) || (await storage.statLog(name))?.version !== version)
      throw new ThreadkeepError("SESSION_BUSY", `Another program is writing ${name}.`);
  };
  await checkIdle();
  const damage = await scanTranscript(storage, name, signal);
  if (damage.faults.length === 0) return [];
  const outline = await outlineOf(storage, name);
  const header = damage.lacksHeader && owner ? headerLine(owner) : undefined;
  const draft = name + DRAFT_SUFFIX;
  try {
    await storage.writeLog(draft, mendedLines(storage, name, { damage, outline, header, signal }), { lock });
    if ((await outlineOf(storage, draft)).digest !== outline.digest)
      throw new ThreadkeepError("STORAGE_FAILED", "A repair would change what the model sees, so none was made.");
    const original = archiveName(name, "bak", Date.now());
    if (folder) await keepOriginal(folder.path(name), folder.path(original)).then(() => folder.syncNames());
    else await storage.writeLog(original, textsOf(storage, name), { lock });
    // The last look comes after the last line, just before the replacement lands.
    const lines = async function* (): AsyncIterable<string> {
      yield* textsOf(storage, draft);
      if (folder) await checkIdle();
    };
    await storage.writeLog(name, lines(), { lock });
    return [storage.locate(original)];
  } finally {
    await storage.deleteLog(draft);
  }
}

interface Mending {
  damage: Damage;
  outline: Outline;
  header: string | undefined;
  signal: AbortSignal;
}

async function* mendedLines(
  storage: Storage,
  name: string,
  { damage, outline, header, signal }: Mending,
): AsyncIterable<string> {
  const gapPlaces = new Set(damage.gaps.values());
  const leafAtGap = new Map<number | undefined, string | null>();
  /** For each lost entry, the one that followed it. */
  const heirs = new Map<unknown, string>();
  let leaf: string | null = null;
  let version: number | undefined;
  if (header) yield header;
  for await (const batch of storage.readLog(name)) {
    signal.throwIfAborted();
    for (const { text, position } of batch) {
      if (gapPlaces.has(position)) leafAtGap.set(position, leaf);
      const record = parseRecord(text);
      const entry = asEntry(record, position);
      if (asHeader(record)) {
        version ??= asHeader(record)?.version ?? 1;
        yield text;
      }
      if (!record || !entry) continue;
      const changes: JsonObject = {};
      // An entry with no id is named for its position, which is about to move.
      if (entry.id !== record.id && version !== 1) changes.id = entry.id;
      if (damage.gaps.has(position)) {
        changes.parentId = leafAtGap.get(damage.gaps.get(position)) ?? null;
        if (!heirs.has(entry.parentId)) heirs.set(entry.parentId, entry.id);
      }
      if (typeof record.firstKeptEntryId === "string") {
        const kept = entry.id === outline.boundaryId ? outline.firstKeptId : heirs.get(record.firstKeptEntryId);
        if (kept !== undefined && kept !== record.firstKeptEntryId) changes.firstKeptEntryId = kept;
      }
      yield Object.keys(changes).length > 0 ? JSON.stringify({ ...record, ...changes }) : text;
      if (entry.type === "leaf") leaf = typeof entry.targetId === "string" ? entry.targetId : null;
      else if (!isUnknownType(entry) && entry.appendMode !== "side") leaf = entry.id;
    }
  }
}
