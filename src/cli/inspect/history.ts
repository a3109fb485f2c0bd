import { isProvisional } from "../../context/carried.js";
import { editOf } from "../../context/edit.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { sumOf } from "../../shared/numbers.js";
import type { Checkpoint } from "../../store/checkpoint.js";
import type { CompactionEntry, Entry } from "../../transcript/entry.js";
import { type AssistantMessage, promptTokens, type Usage } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { isCount } from "../../transcript/parse-line.js";
import { compactionIn, type ServerCompaction, serverEditsOf } from "../../transcript/server-blocks.js";
import { isoTimeOf } from "../shared/transcripts.js";
import { Latest, Peaks } from "./bounded.js";
import { excerptOf, nameOf } from "./describe.js";
import type { Cache, Reduction } from "./report.js";

const MOST_POINTS = 1000;
const MOST_REDUCTIONS = 1000;
const NOTHING: JsonObject = {};
/** The triggers that a checkpoint has another name for. */
const REASONS = new Map([
  ["threshold", "auto-threshold"],
  ["overflow", "overflow-retry"],
]);

type Found = Omit<Reduction, "id" | "time" | "afterRequest">;

const countOrNothing = (value: unknown): number | undefined => (isCount(value) ? (value as number) : undefined);

function serverCompaction({ summary }: ServerCompaction, usage: Usage | undefined, tokensBefore?: number): Found {
  const excerpt = excerptOf(summary ?? "[encrypted]");
  return { kind: "compaction", reason: "provider", tokensBefore, tokensAfter: usage?.prompt || undefined, excerpt };
}

function serverEdit(answer: AssistantMessage): Found | undefined {
  const edits = serverEditsOf(answer);
  if (edits.length === 0) return undefined;
  const total = (name: string): number => sumOf(edits, (edit) => countOrNothing(edit[name]) ?? 0);
  const tokensAfter = promptTokens(answer.usage) || undefined;
  const changes = [
    { op: "clear", count: total("cleared_tool_uses") },
    { op: "dropThinking", count: total("cleared_thinking_turns") },
  ].filter(({ count }) => count > 0);
  const tokensBefore = tokensAfter && tokensAfter + total("cleared_input_tokens");
  return { kind: "edit", reason: "provider", changes, tokensBefore, tokensAfter, excerpt: "" };
}

/** The requests of the active branch and what made them smaller, gathered from its entries, oldest first. */
export class History {
  readonly cache: Cache = { promptTokens: 0, readTokens: 0, writtenTokens: 0, hits: 0 };
  readonly counts = { requests: 0, compaction: 0, edit: 0, reset: 0 };
  readonly requests = new Peaks(MOST_POINTS);
  readonly reductions = new Latest<Reduction>(MOST_REDUCTIONS);
  private sinceRequest = new Latest<Reduction>(MOST_REDUCTIONS);
  private lastPrompt: number | undefined;

  constructor(
    private readonly checkpoints: readonly Checkpoint[],
    private readonly labelOf: (id: string) => string | undefined,
  ) {}

  add(entry: Entry): void {
    const message = modelMessageOf(entry);
    const answer = message?.role === "assistant" ? message : undefined;
    const compaction = answer && compactionIn(answer);
    const before = this.lastPrompt;
    const cleared = answer && serverEdit(answer);
    if (cleared) this.addReduction(entry, cleared);
    this.addRequest(entry, answer?.usage);
    const found = compaction ? serverCompaction(compaction, answer.usage, before) : this.reductionIn(entry);
    if (found) this.addReduction(entry, found);
  }

  private addReduction(entry: Entry, found: Found): void {
    const reduction = { id: entry.id, time: isoTimeOf(entry), afterRequest: this.counts.requests, ...found };
    // What a compaction saves is not to the credit of the edits beside it.
    const before = reduction.tokensBefore;
    reduction.tokensBefore ??= this.lastPrompt;
    if (found.kind !== "edit") this.settle(before, found.tokensAfter);
    this.counts[found.kind] += 1;
    this.reductions.add(reduction);
    this.sinceRequest.add(reduction);
  }

  private addRequest(entry: Entry, usage: Usage | undefined): void {
    const billed = usage ? promptTokens({ ...usage, prompt: undefined }) : 0;
    if (!usage || billed === 0) return;
    // Where the size is not known, the chart stays level.
    const prompt = promptTokens(usage) || (this.lastPrompt ?? 0);
    const cached = usage.cacheRead || 0;
    this.requests.add({
      number: ++this.counts.requests,
      time: isoTimeOf(entry),
      prompt,
      cached: Math.min(cached, prompt),
    });
    this.cache.promptTokens += billed;
    this.cache.readTokens += cached;
    this.cache.writtenTokens += usage.cacheWrite || 0;
    if (cached > 0) this.cache.hits += 1;
    if (promptTokens(usage) > 0) this.settle(prompt, prompt);
  }

  /** `reached` is the size that the latest reductions led to, and `next` the size that later ones start from. */
  private settle(reached: number | undefined, next: number | undefined): void {
    for (const reduction of this.sinceRequest.items) {
      if (reduction.tokensAfter !== undefined) continue;
      reduction.tokensAfter = reached;
      // An edit that recorded no sizes took out what came after the last request, so that request tells nothing.
      if (reduction.kind === "edit" && Number(reduction.tokensBefore) < Number(reached))
        reduction.tokensBefore = undefined;
    }
    this.sinceRequest = new Latest(MOST_REDUCTIONS);
    this.lastPrompt = next;
  }

  private reductionIn(entry: Entry): Found | undefined {
    if (entry.type === "compaction") return this.compaction(entry);
    if (entry.type === "reset") return { kind: "reset", reason: nameOf(entry.reason) || undefined, excerpt: "" };
    if (entry.type === "context_edit")
      return this.edit("context_edit", [{ op: entry.replacement ? "replace" : "omit", id: nameOf(entry.targetId) }]);
    const edit = editOf(entry);
    if (!edit) return undefined;
    const { tokensBefore, tokensAfter } = entry.type === "custom" && isObject(entry.data) ? entry.data : NOTHING;
    return {
      ...this.edit(edit.reason, [...edit.changes, ...(edit.dropThinking ? [{ op: "dropThinking", id: "" }] : [])]),
      tokensBefore: countOrNothing(tokensBefore),
      tokensAfter: countOrNothing(tokensAfter),
    };
  }

  private compaction(entry: CompactionEntry): Found {
    const checkpoint = this.checkpoints.findLast(({ postCompaction: at }) => (at.entryId ?? at.leafId) === entry.id);
    const trigger = nameOf(isObject(entry.details) && entry.details.trigger);
    return {
      kind: "compaction",
      reason: REASONS.get(trigger) ?? (trigger || nameOf(checkpoint?.reason) || undefined),
      provisional: isProvisional(entry),
      tokensBefore: countOrNothing(entry.tokensBefore),
      tokensAfter: countOrNothing(checkpoint?.tokensAfter),
      excerpt: excerptOf(entry.summary),
    };
  }

  private edit(reason: string, changes: ReadonlyArray<{ op: string; id: string }>): Found {
    const counts = new Map<string, number>();
    for (const { op } of changes) counts.set(op, (counts.get(op) ?? 0) + 1);
    const labels = new Set(changes.flatMap(({ id }) => this.labelOf(id) ?? []));
    return {
      kind: "edit",
      reason: nameOf(reason),
      changes: [...counts].map(([op, count]) => ({ op, count })),
      excerpt: excerptOf([...labels].join(", ")),
    };
  }
}
