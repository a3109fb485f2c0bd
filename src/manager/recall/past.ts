import { LRUCache } from "lru-cache";
import { isOwnParent, parentNameOf } from "../../conversation/ancestry.js";
import type { Conversation } from "../../conversation/conversation.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { memoByIdentity } from "../../shared/memo.js";
import type { Pace } from "../../shared/pacer.js";
import { LIVE_LOG } from "../../transcript/log-name.js";
import type { Runtime } from "../core/runtime.js";
import { type Card, Catalogue } from "./catalogue.js";

const CACHE_BYTES = 64 * 1024 * 1024;

const cataloguesOf = memoByIdentity(
  (_: Runtime) => new LRUCache<string, Catalogue>({ maxSize: CACHE_BYTES, sizeCalculation: ({ weight }) => weight }),
);

/**
 * The messages that led up to the present, each once, newest first and one transcript at a time. It leaves out what a
 * reset, a branch or a restore left behind, and never opens another key's part of a fork.
 */
export async function* pastOf(
  runtime: Runtime,
  { key, row, usableLog }: Conversation,
  pace: Pace,
): AsyncGenerator<{ catalogue: Catalogue; cards: Card[] }> {
  const { storage } = runtime;
  const cache = cataloguesOf(runtime);
  const visited = new Set<string>();
  /** Of the later transcripts: what is on their branch, and what they have retracted. */
  const identities = new Set<string>();
  const retracted = new Set<string>();
  let later: TranscriptReader | undefined;
  for (let name = usableLog?.name; row && name !== undefined && !visited.has(name); ) {
    visited.add(name);
    const info = await storage.statLog(name);
    if (!info) return;
    const known = cache.get(name);
    const current = known?.info.version === info.version ? known : undefined;
    // Damage is reported when a transcript is loaded to be used.
    const reader = current?.reader ?? (await TranscriptReader.open(storage, name, () => {}));
    if (later && !(await isOwnParent(storage, { key, row }, later.header, reader))) return;
    const catalogue = current ?? (await Catalogue.read(reader, info, pace, known));
    cache.set(name, catalogue);

    const path = await catalogue.path(pace, later && identities);
    for (const { retracts } of path) for (const id of retracts ?? []) retracted.add(id);
    const cards = path.filter(
      ({ isMessage, identity, link }) => isMessage && !identities.has(identity) && !retracted.has(link.id),
    );
    yield { catalogue, cards };
    if (path.some(({ link }) => link.type === "reset")) return;
    for (const { identity } of path) identities.add(identity);
    later = reader;
    name = parentNameOf(reader.header)?.match(LIVE_LOG)?.[0];
  }
}
