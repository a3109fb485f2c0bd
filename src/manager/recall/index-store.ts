import { BRIEF, type Brief, COLUMNS, messagesOf, pagesOf } from "../../recall/index-format/columns.js";
import { joined, type Layout, packed, unpacked } from "../../recall/index-format/packing.js";
import { shardsOf, TERM_TABLE } from "../../recall/index-format/term-table.js";
import { ANALYSIS_VERSION } from "../../recall/passages.js";
import type { Pace } from "../../shared/pacer.js";
import type { Lock } from "../../storage/storage.js";
import { allTextsOf } from "../../storage/texts-of.js";
import { logsFound } from "../../storage/traces.js";
import { indexLogName, indexPrefixOf } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { placeOfPart, remember } from "./parts.js";
import { asOne, merged } from "./shards.js";
import {
  type Body,
  bytesOfBody,
  EMPTY,
  isStored,
  type Segment,
  type Snapshot,
  StaleIndex,
  type StoredSegment,
} from "./snapshot.js";

// An index is stored as segments, which never change, and a manifest: a header, its contents, and the positions
// of the segments' parts, whose checksum covers the contents too.

const FORMAT = 2;

const POSITIONS: Layout<{ positions: Float64Array }> = { positions: Float64Array };

interface Contents extends Pick<Snapshot, "logs" | "tip" | "isComplete"> {
  segments: Array<Omit<StoredSegment, "parts"> & { messages: number; parts: number }>;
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
  const [header, text = "", last = ""] = await allTextsOf(runtime.storage, indexLogName(key));
  const positions = header === headerOf(runtime, key) && unpacked(last, POSITIONS, text)?.positions;
  if (!positions) return EMPTY;
  const contents = JSON.parse(text) as Contents;
  let used = 0;
  const load = async ({ messages, parts, ...rest }: Contents["segments"][number]): Promise<Segment | []> => {
    const stored = { ...rest, parts: positions.subarray(used, used + parts) };
    used += parts;
    const same = known.segments.find(({ body }) => isStored(body) && body.name === stored.name)?.brief;
    if (same && same.ids.length >= messages) return { brief: messagesOf(same, 0, messages), body: stored };
    for await (const [line] of runtime.storage.readLogBackward(stored.name, stored.parts[0])) {
      const brief = line && unpacked(line.text, BRIEF, stored.name);
      return brief ? { brief: messagesOf(brief, 0, messages), body: stored } : [];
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
  const old = snapshot.segments.slice(0, snapshot.segments.findLastIndex(({ body }) => isStored(body)) + 1);
  if (old.some(({ body }) => isStored(body) && !unused.has(body.name)))
    throw new StaleIndex("Another process has replaced the index.");
  // Whoever removes an index goes by its manifest, so no segment may be without one.
  if (!unused.delete(manifest)) await storage.writeLog(manifest, [header], { lock });

  const fresh = snapshot.segments.slice(old.length);
  const added = fresh.length > 1 ? [await asOne(runtime, fresh, pace)] : fresh;
  const segments: Array<Segment & { body: StoredSegment }> = [];
  for (const { brief, body } of await merged(runtime, [...old, ...added], 0, pace))
    segments.push({ brief, body: isStored(body) ? body : await write(runtime, key, body, lock) });
  const { logs, tip, isComplete } = snapshot;
  const contents: Contents = {
    logs,
    tip,
    isComplete,
    segments: segments.map(({ brief, body }) => ({ ...body, parts: body.parts.length, messages: brief.ids.length })),
    retracted: [...snapshot.retracted],
    withheld: [...snapshot.withheld],
  };
  const text = JSON.stringify(contents);
  const positions = joined(
    Float64Array,
    segments.map(({ body }) => body.parts),
  );
  const { version } = await storage.writeLog(manifest, [header, text, packed({ positions }, POSITIONS, text)], {
    lock,
  });
  for (const { body } of segments) unused.delete(body.name);
  for (const name of unused) await storage.deleteLog(name, { lock });
  return { snapshot: { ...snapshot, segments, unsavedChars: 0 }, version };
}

async function write(runtime: Runtime, key: string, body: Body, lock: Lock): Promise<StoredSegment> {
  const { storage } = runtime;
  const name = indexLogName(key, crypto.randomUUID());
  const [pages, shards] = [pagesOf(body.columns), shardsOf(body.table)];
  function* lines(): Iterable<string> {
    yield headerOf(runtime, key);
    yield packed<Brief>(body.columns, BRIEF, name);
    for (const [at, page] of pages.entries()) yield packed(page, COLUMNS, placeOfPart(name, at));
    for (const [at, shard] of shards.entries()) yield packed(shard, TERM_TABLE, placeOfPart(name, pages.length + at));
  }
  await storage.writeLog(name, lines(), { lock });
  // Only the storage knows its positions.
  const positions: number[] = [];
  for await (const batch of storage.readLog(name)) for (const { position } of batch) positions.push(position);
  remember(runtime, name, [...pages, ...shards]);
  return { name, parts: new Float64Array(positions.slice(2)), pages: pages.length, bytes: bytesOfBody(body) };
}
