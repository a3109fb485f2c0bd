import { COLUMNS, firstMessagesOf } from "../../recall/index-format/columns.js";
import { fingerprintOf } from "../../recall/index-format/fingerprint.js";
import { bytesIn, packed, unpacked } from "../../recall/index-format/packing.js";
import { shardsOf, TERM_TABLE, type TermTable } from "../../recall/index-format/term-table.js";
import { ANALYSIS_VERSION } from "../../recall/passages.js";
import type { Pace } from "../../shared/pacer.js";
import type { Lock } from "../../storage/storage.js";
import { allTextsOf } from "../../storage/texts-of.js";
import { logsFound } from "../../storage/traces.js";
import { indexLogName, indexPrefixOf } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { StaleIndex } from "./extend.js";
import { asOne, merged, placeOfShard, remember } from "./shards.js";
import { EMPTY, isStored, type Segment, type Snapshot, type StoredSegment } from "./snapshot.js";

// An index is stored as segments, which never change, and a manifest: a header, its contents, and their checksum.

const FORMAT = 1;

interface Contents extends Pick<Snapshot, "logs" | "tip" | "isComplete"> {
  segments: Array<StoredSegment & { messages: number }>;
  retracted: number[];
  withheld: number[];
}

/** An index that was made under another header is of no use. */
function headerOf({ config }: Runtime, key: string): string {
  const across = config.recall.acrossResets.toSorted();
  return JSON.stringify({ recallIndex: FORMAT, analysis: ANALYSIS_VERSION, across, threadkeep: { key } });
}

/** The stored index, or an empty one if that is missing, damaged or outdated. It reads no segment that `known` has. */
export async function loadIndex(runtime: Runtime, key: string, known: Snapshot): Promise<Snapshot> {
  const [header, body = "", checksum] = await allTextsOf(runtime.storage, indexLogName(key));
  if (header !== headerOf(runtime, key) || checksum !== String(fingerprintOf(body))) return EMPTY;
  const contents = JSON.parse(body) as Contents;
  const load = async ({ messages, ...stored }: Contents["segments"][number]): Promise<Segment | []> => {
    const same = known.segments.find(({ terms }) => isStored(terms) && terms.name === stored.name)?.columns;
    if (same && same.ids.length >= messages) return { columns: firstMessagesOf(same, messages), terms: stored };
    for await (const [line] of runtime.storage.readLogBackward(stored.name, stored.shards[0])) {
      const columns = line && unpacked(line.text, COLUMNS, stored.name);
      return columns ? { columns: firstMessagesOf(columns, messages), terms: stored } : [];
    }
    return [];
  };
  const segments = (await Promise.all(contents.segments.map(load))).flat();
  if (segments.length < contents.segments.length) return EMPTY;
  const [retracted, withheld] = [new Set(contents.retracted), new Set(contents.withheld)];
  return { ...contents, segments, retracted, withheld, unsavedChars: 0 };
}

/** Stores an index in place of the one that is there. The caller holds the index's lock. */
export async function saveIndex(
  runtime: Runtime,
  key: string,
  snapshot: Snapshot,
  { lock, pace }: { lock: Lock; pace: Pace },
): Promise<{ snapshot: Snapshot; version: string }> {
  const { storage } = runtime;
  const [manifest, header] = [indexLogName(key), headerOf(runtime, key)];
  const unused = new Set<string>();
  for await (const name of logsFound(storage, { prefix: indexPrefixOf(key) })) unused.add(name);
  const old = snapshot.segments.filter(({ terms }) => isStored(terms));
  if (old.some(({ terms }) => isStored(terms) && !unused.has(terms.name)))
    throw new StaleIndex("Another process has replaced the index.");
  // Whoever removes an index goes by its manifest, so no segment may be without one.
  if (!unused.delete(manifest)) await storage.writeLog(manifest, [header], { lock });

  const fresh = snapshot.segments.slice(old.length);
  const added = fresh.length > 1 ? [await asOne(runtime, fresh, pace)] : fresh;
  const segments: Array<Segment & { terms: StoredSegment }> = [];
  for (const { columns, terms } of await merged(runtime, [...old, ...added], 0, pace))
    segments.push({ columns, terms: isStored(terms) ? terms : await write(runtime, key, columns, terms, lock) });
  const { logs, tip, isComplete } = snapshot;
  const contents: Contents = {
    logs,
    tip,
    isComplete,
    segments: segments.map(({ columns, terms }) => ({ ...terms, messages: columns.ids.length })),
    retracted: [...snapshot.retracted],
    withheld: [...snapshot.withheld],
  };
  const body = JSON.stringify(contents);
  const { version } = await storage.writeLog(manifest, [header, body, String(fingerprintOf(body))], { lock });
  for (const { terms } of segments) unused.delete(terms.name);
  for (const name of unused) await storage.deleteLog(name, { lock });
  return { snapshot: { ...snapshot, segments, unsavedChars: 0 }, version };
}

async function write(
  runtime: Runtime,
  key: string,
  columns: Segment["columns"],
  table: TermTable,
  lock: Lock,
): Promise<StoredSegment> {
  const { storage } = runtime;
  const name = indexLogName(key, crypto.randomUUID());
  const shards = shardsOf(table);
  function* lines(): Iterable<string> {
    yield headerOf(runtime, key);
    yield packed(columns, COLUMNS, name);
    for (const [at, shard] of shards.entries()) yield packed(shard, TERM_TABLE, placeOfShard(name, at));
  }
  await storage.writeLog(name, lines(), { lock });
  // Only the storage knows its positions.
  const positions: number[] = [];
  for await (const batch of storage.readLog(name)) for (const { position } of batch) positions.push(position);
  remember(runtime, name, shards);
  return { name, shards: positions.slice(2), bytes: bytesIn(table) };
}
