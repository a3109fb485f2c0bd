import { LRUCache } from "lru-cache";
import { budgetFor } from "../../budget/budget.js";
import { Sizer } from "../../budget/sizer.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { measure } from "../../context/measure.js";
import { Outgoing } from "../../context/outgoing.js";
import { buildView, type View, viewFor } from "../../context/view.js";
import { TranscriptReader } from "../../conversation/transcript-reader.js";
import { ThreadkeepError } from "../../shared/error.js";
import { checkpointsOf } from "../../store/checkpoint.js";
import type { Entry } from "../../transcript/entry.js";
import { formatCount } from "../shared/output.js";
import { windowOf } from "../shared/row-model.js";
import { isoTimeOf, storedEntries } from "../shared/transcripts.js";
import { BoundedCounter, Latest } from "./bounded.js";
import { breakDown } from "./breakdown.js";
import { describe, nameOf } from "./describe.js";
import { History } from "./history.js";
import type { Report, TreeNode } from "./report.js";
import type { Subject } from "./subject.js";

const MOST_NODES = 5000;
/** Several times the largest window, so a context that could be sent is counted exactly. */
const MOST_COUNTED_CHARACTERS = 12_000_000;
const ENTRIES_PER_PROGRESS = 10_000;

/** Reads a transcript and reports on it. Only the context is held whole. */
export async function inspect(
  subject: Subject,
  window: number | undefined,
  progress: (text: string) => void,
): Promise<Report> {
  const { storage, name, row, config } = subject;
  const notes = new Set(subject.notes);
  progress("Measuring the context");
  const reader = await TranscriptReader.open(storage, name, (problem) => notes.add(problem));
  const { entries, lastStored } = await reader.branch();
  if (!reader.header && !lastStored && notes.size > (subject.notes?.length ?? 0))
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `${storage.locate(name)} holds no transcript. Give a session's .jsonl file.`,
    );
  const whole = buildView(entries);
  const { id: model, api } = lastModelOf(whole);
  const view = viewFor(whole, model ?? "");
  const configured = model !== undefined && Object.hasOwn(config.models, model) ? config.models[model] : undefined;
  const counter = new BoundedCounter(MOST_COUNTED_CHARACTERS);
  const sizer = new Sizer(counter.count);
  const outgoing = new Outgoing(view, hygieneRulesFor({ id: model ?? "", api: configured?.api ?? api }));
  const measured = measure(outgoing.sentView(), { model: model ?? "", sizer, outgoing });
  const { context, shown } = breakDown({ view: outgoing.sentView(), measure: measured, sizer, outgoing });

  const active = await activeIds(reader, progress);
  const live = new Set(entries.map(({ id }) => id));
  const placeOf = ({ id, appendMode }: Entry): TreeNode["place"] => {
    if (live.has(id)) return shown.has(id) ? "context" : "record";
    if (active.has(id)) return "earlier";
    return appendMode === "side" ? "side" : "branch";
  };

  const labels = new LRUCache<string, string>({ max: MOST_NODES });
  const history = new History(checkpointsOf(row), (id) => labels.get(id));
  const nodes = new Latest<TreeNode>(MOST_NODES);
  let [total, offBranch] = [0, 0];
  for await (const entry of storedEntries(storage, reader)) {
    const parentId = typeof entry.parentId === "string" ? entry.parentId : undefined;
    const node = {
      ...describe(entry),
      parentId,
      time: isoTimeOf(entry),
      place: placeOf(entry),
      ...shown.get(entry.id),
    };
    nodes.add(node);
    labels.set(node.id, node.label);
    if (active.has(entry.id)) history.add(entry);
    else offBranch += 1;
    if (++total % ENTRIES_PER_PROGRESS === 0) progress(`Read ${formatCount(total)} entries`);
  }

  const { requests, compaction: compactions, edit: edits, reset: resets } = history.counts;
  const reductions = history.reductions.items;
  if (!lastStored) notes.add("The transcript has no entries.");
  if (counter.isEstimating) notes.add("The context is very large, so part of it was sized by its length.");
  if (total > MOST_NODES)
    notes.add(`The tree has the last ${formatCount(MOST_NODES)} of ${formatCount(total)} entries.`);
  if (compactions + edits + resets > reductions.length)
    notes.add(`Only the last ${formatCount(reductions.length)} compactions and edits are listed and marked.`);

  const contextWindow =
    window ?? (row ? windowOf(row, config) : undefined) ?? configured?.contextWindow ?? config.contextTokens;
  const budget = contextWindow === undefined ? undefined : budgetFor({ contextWindow }, config);
  return {
    key: subject.key ?? (nameOf(reader.header?.threadkeep?.key) || undefined),
    sessionId: nameOf(reader.header?.id) || undefined,
    transcript: storage.locate(name),
    model,
    budget: budget && { window: budget.window, threshold: budget.threshold },
    context,
    cache: history.cache,
    totals: { entries: total, offBranch, requests, compactions, edits, resets },
    requests: history.requests.points,
    reductions,
    entries: nodes.items,
    notes: [...notes],
  };
}

function lastModelOf({ items, carried }: View): { id?: string; api?: string } {
  for (const { entry, message } of items.toReversed()) {
    if (message.role !== "assistant") continue;
    const author = [message.provider, message.model].filter((part) => typeof part === "string").join("/");
    const id = entry.threadkeep?.request?.model ?? author;
    if (id) return { id, api: nameOf(message.api) };
  }
  return { id: carried.measure?.model };
}

/** The whole active branch, through every compaction, by id alone. */
async function activeIds(reader: TranscriptReader, progress: (text: string) => void): Promise<Set<string>> {
  const ids = new Set<string>();
  const keeps = ({ id }: Entry): boolean => {
    if (ids.add(id).size % ENTRIES_PER_PROGRESS === 0)
      progress(`Following the branch: ${formatCount(ids.size)} entries`);
    return false;
  };
  await reader.branch({ stopsAt: () => false, keeps });
  return ids;
}
