import type { View } from "../../context/view.js";
import { transcriptOf } from "../../conversation/find-log.js";
import type { TranscriptLog } from "../../conversation/transcript-log.js";
import type { Found } from "../../recall/found.js";
import { fingerprintOf } from "../../recall/index-format/fingerprint.js";
import { type Query, queryOf } from "../../recall/query.js";
import { memoByIdentity } from "../../shared/memo.js";
import type { LogInfo } from "../../storage/storage.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Entry } from "../../transcript/entry.js";
import { retractionOf } from "../../transcript/own-entries.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";
import { bestOf, findBeyond } from "./beyond.js";
import type { Keyed } from "./chain.js";
import { withheldBy } from "./gap.js";
import { type HitOptions, hitsIn } from "./hits.js";
import { indexOf } from "./key-index.js";
import { type Original, originalsNamed } from "./originals.js";
import { isCut, mayHavePast } from "./out-of-view.js";
import { type Snapshot, StaleIndex } from "./snapshot.js";

export interface FindOptions extends Pick<HitOptions, "enoughChars"> {
  limit: number;
  /** For a turn: only what the model does not see, and without waiting for a large gap to be indexed. */
  outOfView?: boolean;
  /** Gives only the best passage of each message. */
  perMessage?: boolean;
}

/** The passages that best match a text, best first. */
export function findPassages(task: Task, text: string, options: FindOptions): Promise<Found[]> {
  return findAll(task, queryOf(text, task.runtime.now()), options);
}

/** Looks in everything that a conversation can reach. */
export async function findAll(task: Task, query: Query, options: FindOptions): Promise<Found[]> {
  const { runtime, handle, signal } = task;
  const { limit, outOfView, perMessage, enoughChars } = options;
  const conversation = await handle.current(signal);
  const { key, row, usableLog: log } = conversation;
  const hasOwn = log && (!outOfView || mayHavePast(runtime, conversation));
  const own = hasOwn
    ? await findIn(runtime, { key, row, log }, query, { limit, perMessage, enoughChars, signal, waits: !outOfView })
    : [];
  const beyond = await findBeyond(task, conversation, query, options, (chat, most) =>
    findIn(runtime, chat, query, { limit: most, since: chat.since, perMessage, signal, waits: !outOfView }),
  );
  return beyond.length > 0 ? bestOf([...own, ...beyond], limit) : own;
}

/** A conversation, which need not be loaded. */
export interface Searched {
  key: string;
  row: SessionEntry | undefined;
  /** If it is loaded. A look-up that does not wait then leaves out what is in view. */
  log?: TranscriptLog;
}

export interface FindInOptions extends Pick<HitOptions, "limit" | "perMessage" | "enoughChars" | "since"> {
  signal: AbortSignal | undefined;
  /** Otherwise it uses what is indexed or can be at once, and leaves the rest to the background. */
  waits: boolean;
}

/** Looks in the history of one key. */
export async function findIn(
  runtime: Runtime,
  { key, row, log }: Searched,
  query: Query,
  { signal, waits, ...wanted }: FindInOptions,
): Promise<Found[]> {
  if (!row || query.terms.length === 0) return [];
  const info = log ? log.info : await transcriptOf(runtime.storage, row, key);
  if (!info) return [];
  if (waits) {
    const search = (snapshot: Snapshot): Promise<Found[]> => hitsIn(runtime, snapshot, query, wanted);
    return withIndex(runtime, { key, row }, info, signal, search);
  }
  const view = log?.view;
  const options = { ...wanted, isUnasked: true, view: view && fingerprintsIn(view) };
  return untilFresh(runtime, key, async () => {
    const index = indexOf(runtime, key);
    const snapshot = await index.atHand({ key, row }, info, signal, (its) => view && serviceOf(its, info, view));
    return hitsIn(runtime, snapshot, query, options);
  });
}

/** The newest message of a key that has this very id, or else a few whose ids begin with it. */
export async function findById(
  runtime: Runtime,
  { key, row, log }: Searched,
  id: string,
  signal: AbortSignal | undefined,
): Promise<Original[]> {
  const info = log ? log.info : row && (await transcriptOf(runtime.storage, row, key));
  if (!row || !info) return [];
  return withIndex(runtime, { key, row }, info, signal, (snapshot) => originalsNamed(runtime, snapshot, id, signal));
}

/** Does `work` on a key's whole index. */
function withIndex<T>(
  runtime: Runtime,
  keyed: Keyed,
  info: LogInfo,
  signal: AbortSignal | undefined,
  work: (snapshot: Snapshot) => Promise<T[]>,
): Promise<T[]> {
  const { key } = keyed;
  return untilFresh(runtime, key, async () => work(await indexOf(runtime, key).complete(keyed, info, signal)));
}

/** The second try has the index that another process may have stored, and the third one that is made anew. */
async function untilFresh<T>(runtime: Runtime, key: string, work: () => Promise<T[]>): Promise<T[]> {
  for (let tries = 0; tries < 3; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof StaleIndex)) throw error;
      indexOf(runtime, key).discard();
    }
  }
  return [];
}

/** An index that ends within the live branch has all that was summarised, and the branch shows what came of it since. */
function serviceOf({ logs, tip }: Snapshot, info: LogInfo, { branch, items }: View): "fully" | "partly" | undefined {
  const end = logs.at(-1)?.info.name === info.name ? branch.findLastIndex(({ id }) => id === tip) : -1;
  if (end < 0 || branch.slice(end + 1).some(({ type }) => type === "reset")) return undefined;
  return items.some((item) => item.index > end && isCut(item)) ? "partly" : "fully";
}

const fingerprintOfEntry = memoByIdentity(({ id }: Entry) => fingerprintOf(id));

function fingerprintsIn({ branch, items }: View): HitOptions["view"] {
  const visible = new Set(branch.map(fingerprintOfEntry));
  for (const item of items) if (isCut(item)) visible.delete(fingerprintOfEntry(item.entry));
  return { visible, retracted: new Set(branch.flatMap(withdrawnBy).map(fingerprintOf)) };
}

const withdrawnBy = (entry: Entry): string[] => [...(retractionOf(entry)?.ids ?? []), ...withheldBy(entry)];
