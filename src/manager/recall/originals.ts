import type { Source } from "../../recall/corpus.js";
import { digestOf, initialsOf, LEAST_PREFIX } from "../../recall/index-format/columns.js";
import { fingerprintOf } from "../../recall/index-format/fingerprint.js";
import { joined } from "../../recall/index-format/packing.js";
import type { ModelMessage } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { withoutCompactions } from "../../transcript/shown-message.js";
import type { Runtime } from "../core/runtime.js";
import { readerOf } from "./chain.js";
import { StaleIndex, sourceOf } from "./extend.js";
import { entryOn } from "./gap.js";
import { locate, outlineOf, type Snapshot } from "./snapshot.js";

export type Original = Source & { id: string; message: ModelMessage };

/** Reads a message from its transcript, and makes sure that it is the one that was indexed. */
export async function originalOf(runtime: Runtime, snapshot: Snapshot, number: number): Promise<Original> {
  const { columns, at } = locate(snapshot, number, "ids");
  const [position = 0, next] = [columns.positions[at], columns.nexts[at] || undefined];
  const log = snapshot.logs.findLast(({ first }) => first <= number);
  const name = log?.info.name ?? "";
  const batches = log?.isUpgraded
    ? (await readerOf(runtime, name)).backward(next)
    : runtime.storage.readLogBackward(name, next);
  for await (const batch of batches) {
    const line = batch.find((other) => other.position <= position);
    if (!line) continue;
    const entry = entryOn(line);
    const message = entry && modelMessageOf(entry);
    if (!message || fingerprintOf(entry.id) !== columns.ids[at]) break;
    const source = sourceOf(entry, message);
    if (columns.sizes[at] !== 0 && digestOf(source.text) !== columns.digests[at]) break;
    return { ...source, id: entry.id, message: withoutCompactions(message) };
  }
  throw new StaleIndex(`${name} has changed since it was indexed.`);
}

const MOST_CANDIDATES = 5;

/** The newest message with this very id, or else a few whose ids begin with it. */
export async function originalsNamed(
  runtime: Runtime,
  snapshot: Snapshot,
  id: string,
  signal: AbortSignal | undefined,
): Promise<Original[]> {
  const { ids } = outlineOf(snapshot);
  const isInReach = (number: number): boolean => number >= 0 && !snapshot.retracted.has(ids[number] ?? 0);
  const exact = ids.lastIndexOf(fingerprintOf(id));
  if (isInReach(exact)) return [await originalOf(runtime, snapshot, exact)];
  if (id.length < LEAST_PREFIX) return [];
  const initials = joined(
    Uint16Array,
    snapshot.segments.map(({ columns }) => columns.initials),
  );
  const sought = initialsOf(id);
  const found = new Map<string, Original>();
  for (
    let at = initials.indexOf(sought);
    at >= 0 && found.size < MOST_CANDIDATES;
    at = initials.indexOf(sought, at + 1)
  ) {
    signal?.throwIfAborted();
    const original = isInReach(at) ? await originalOf(runtime, snapshot, at) : undefined;
    if (original?.id.toLowerCase().startsWith(id.toLowerCase())) found.set(original.id, original);
  }
  return [...found.values()];
}
