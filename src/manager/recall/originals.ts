import type { Source } from "../../recall/corpus.js";
import { digestOf, initialsOf, LEAST_PREFIX } from "../../recall/index-format/columns.js";
import { fingerprintOf } from "../../recall/index-format/fingerprint.js";
import { joined } from "../../recall/index-format/packing.js";
import { pacer } from "../../shared/pacer.js";
import type { ModelMessage } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { withoutCompactions } from "../../transcript/shown-message.js";
import type { Runtime } from "../core/runtime.js";
import { readerOf } from "./chain.js";
import { sourceOf } from "./extend.js";
import { entryOn } from "./gap.js";
import { columnsOf, type Row, rowOf } from "./rows.js";
import { outlineOf, type Segment, type Snapshot, StaleIndex } from "./snapshot.js";

export type Original = Source & { id: string; message: ModelMessage };

/** Reads a message from its transcript, and makes sure that it is the one that was indexed. */
export async function originalOf(runtime: Runtime, snapshot: Snapshot, row: Row): Promise<Original> {
  const { columns, at } = row;
  const [position = 0, next] = [columns.positions[at], columns.nexts[at] || undefined];
  const log = snapshot.logs.findLast(({ first }) => first <= row.message);
  const name = log?.info.name ?? "";
  const pace = pacer(undefined);
  const batches = log?.isUpgraded
    ? (await readerOf(runtime, name)).backward(next)
    : runtime.storage.readLogBackward(name, next);
  for await (const batch of batches) {
    const line = batch.find((other) => other.position <= position);
    if (!line) continue;
    // For a huge message, each of these steps is long.
    const entry = entryOn(line);
    await pace();
    const message = entry && modelMessageOf(entry);
    if (!message || fingerprintOf(entry.id) !== columns.ids[at]) break;
    const source = sourceOf(entry, message);
    if (columns.sizes[at] !== 0 && digestOf(source.text) !== columns.digests[at]) break;
    await pace();
    return { ...source, id: entry.id, message: withoutCompactions(message) };
  }
  throw new StaleIndex(`${name} has changed since it was indexed.`);
}

const MOST_CANDIDATES = 5;

/** They are spread over all of a segment's pages, and a model that opens one message often opens more. */
const knownInitials = new WeakMap<Segment["brief"], Uint16Array>();

async function initialsIn(runtime: Runtime, segment: Segment): Promise<Uint16Array> {
  const initials = knownInitials.get(segment.brief) ?? (await columnsOf(runtime, segment)).initials;
  knownInitials.set(segment.brief, initials);
  return initials;
}

/** The newest message with this very id, or else a few whose ids begin with it. */
export async function originalsNamed(
  runtime: Runtime,
  snapshot: Snapshot,
  id: string,
  signal: AbortSignal | undefined,
): Promise<Original[]> {
  const { ids } = outlineOf(snapshot);
  const isInReach = (number: number): boolean => number >= 0 && !snapshot.retracted.has(ids[number] ?? 0);
  const read = async (number: number): Promise<Original> =>
    originalOf(runtime, snapshot, await rowOf(runtime, snapshot, number));
  const exact = ids.lastIndexOf(fingerprintOf(id));
  if (isInReach(exact)) return [await read(exact)];
  if (id.length < LEAST_PREFIX) return [];
  const parts: Uint16Array[] = [];
  for (const segment of snapshot.segments) parts.push(await initialsIn(runtime, segment));
  const initials = joined(Uint16Array, parts);
  const sought = initialsOf(id);
  const found = new Map<string, Original>();
  for (
    let at = initials.indexOf(sought);
    at >= 0 && found.size < MOST_CANDIDATES;
    at = initials.indexOf(sought, at + 1)
  ) {
    signal?.throwIfAborted();
    const original = isInReach(at) ? await read(at) : undefined;
    if (original?.id.toLowerCase().startsWith(id.toLowerCase())) found.set(original.id, original);
  }
  return [...found.values()];
}
