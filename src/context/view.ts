import { type Carried, carriedBy, NOTHING_CARRIED } from "../compaction/carried.js";
import { isObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import { type CompactionEntry, type Entry, isBoundary, type OtherEntry } from "../transcript/entry.js";
import { isThinking, type ModelMessage } from "../transcript/message.js";
import { contentBlocks, modelMessageOf, SUMMARY_INTRODUCTION, summaryMessage } from "../transcript/model-message.js";
import { type Pair, pairCalls } from "../transcript/pairs.js";
import { applyChange, editOf } from "./edit.js";

/** One message of the context. */
export interface Item {
  entry: Entry;
  /** The entry's index in the branch. */
  index: number;
  /** For an answer, the index of the last entry that its request saw. Otherwise the index before its own. */
  follows: number;
  stored: ModelMessage;
  /** As the recorded edits leave it. */
  message: ModelMessage;
  /** How many of its calls have no result. */
  unanswered: number;
}

/** A live branch with its recorded edits replayed. */
export interface View {
  branch: readonly Entry[];
  compaction?: CompactionEntry;
  carried: Carried;
  summary?: ModelMessage;
  /** In the order in which the model sees them. */
  items: Item[];
  /** By index in `items`. */
  pairs: Pair[];
  /** The indexes, ascending, of the entries that changed something which the model had already seen. */
  edits: number[];
}

export function buildView(branch: readonly Entry[]): View {
  const items: Item[] = [];
  const byId = new Map<string, Item>();
  const edits: number[] = [];
  let boundary: Entry | undefined;
  let thinkingDroppedAt = -1;

  branch.forEach((entry, index) => {
    const stored = modelMessageOf(entry);
    if (stored) {
      const item = { entry, index, follows: lastSeenBy(branch, index), stored, message: stored, unanswered: 0 };
      // What arrived while the model was answering comes after the answer, as the model experienced it.
      items.splice(items.findLastIndex((earlier) => earlier.index <= item.follows) + 1, 0, item);
      byId.set(entry.id, item);
      return;
    }
    const edit = editOf(entry);
    for (const change of edit?.changes ?? []) {
      const item = byId.get(change.id);
      if (item) item.message = applyChange(item.message, change);
    }
    if (edit?.dropThinking) thinkingDroppedAt = index;
    if (entry.type === "context_edit") applyPiEdit(entry, byId);
    if (isBoundary(entry)) boundary = entry;
    if (edit || entry.type === "context_edit" || isBoundary(entry)) edits.push(index);
  });

  const shown = items.filter((item) => item.message !== OMITTED);
  for (const item of shown) if (item.follows < thinkingDroppedAt) item.message = withoutThinking(item.message);
  const pairs = pairCalls(shown.map((item) => item.message));
  edits.push(...notePairing(shown, pairs));
  const compaction = boundary?.type === "compaction" ? boundary : undefined;
  return {
    branch,
    compaction,
    carried: compaction ? carriedBy(compaction) : NOTHING_CARRIED,
    summary: compaction && summaryOf(compaction),
    items: shown,
    pairs,
    edits: edits.sort((a, b) => a - b),
  };
}

/** The messages of a view, before hygiene. */
export function messagesOf({ summary, items }: View): ModelMessage[] {
  const messages = items.map((item) => item.message);
  return summary ? [summary, ...messages] : messages;
}

const summaryOf = memoByIdentity((entry: CompactionEntry) =>
  summaryMessage(SUMMARY_INTRODUCTION, entry.summary, entry),
);

function lastSeenBy(branch: readonly Entry[], index: number): number {
  const after = branch[index]?.threadkeep?.request?.after;
  return after === undefined ? index - 1 : branch.findLastIndex((entry, at) => at < index && entry.id === after);
}

/** Counts the unanswered calls, and gives the results that came after the model had been told that none would. */
function notePairing(items: Item[], pairs: readonly Pair[]): number[] {
  const late: number[] = [];
  for (const { callAt, resultAt } of pairs) {
    const call = items[callAt];
    const result = resultAt === undefined ? undefined : items[resultAt];
    if (call && !result) call.unanswered += 1;
    if (result && items.slice(callAt + 1, resultAt).some((item) => item.entry.threadkeep?.request))
      late.push(result.index);
  }
  return late;
}

const OMITTED: ModelMessage = { role: "user", content: [] };

const replacerOf = memoByIdentity(({ replacement }: OtherEntry) =>
  memoByIdentity(
    (stored: ModelMessage): ModelMessage =>
      isObject(replacement) ? { ...stored, content: contentBlocks(replacement.content) } : OMITTED,
  ),
);

function applyPiEdit(edit: OtherEntry, byId: ReadonlyMap<unknown, Item>): void {
  const item = byId.get(edit.targetId);
  const original = item && modelMessageOf(item.entry);
  if (!item || !original) return;
  // What pi's user took out must not come back by way of a summary either.
  item.stored = replacerOf(edit)(original);
  item.message = item.stored;
}

const withoutThinking = memoByIdentity((message: ModelMessage): ModelMessage => {
  if (message.role !== "assistant") return message;
  const content = message.content.filter((block) => !isThinking(block) && block.type !== "redacted_thinking");
  return content.length === message.content.length ? message : { ...message, content };
});
