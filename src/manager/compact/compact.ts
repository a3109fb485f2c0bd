import { composeCompaction, layOut, type Notes } from "../../compaction/compose.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import type { Survey } from "../../context/survey.js";
import { recallNote } from "../../recall/note.js";
import { abortable, isAbortOrTimeout, withSignal } from "../../shared/abort.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import type { BeforeCompactVerdict, CompactionTrigger } from "../events.js";
import { surveyOf, type Workbench } from "../request/workbench.js";
import { asCallbackOf, refuseInsideCallback } from "../state/callback-guard.js";
import type { Conversation } from "../state/conversation.js";
import { readAppendix } from "./appendix.js";
import { cachedPrefixOf } from "./cached-summary.js";
import { type Committed, commit } from "./commit.js";
import { flushMemory } from "./memory-flush.js";
import { newSpanOf, originalsOf } from "./originals.js";
import { extract, type NoteTaking, summarise } from "./summarise.js";

export interface CompactionResult {
  /** False if there was nothing to summarise, a hook cancelled it, or the conversation changed under the summariser. */
  compacted: boolean;
  tokensBefore: number;
  tokensAfter: number;
  summary?: string;
  /** The summary is a stopgap, which the next good compaction redoes from the originals. */
  provisional?: boolean;
}

export interface CompactionOrder {
  trigger: CompactionTrigger;
  /** Called when this compaction's turn comes, since another may have done the job by then. */
  plan(survey: Survey): CompactionPlan | undefined;
  /** The focus of a manual compaction. */
  instructions?: string;
  /** Marks the summary as a stopgap, however well it went. */
  provisional?: boolean;
}

/** Every compaction goes through here. It summarises a snapshot, and commits only if that is still the history. */
export async function compact(bench: Workbench, order: CompactionOrder): Promise<CompactionResult> {
  const conversation = await bench.access.current(bench.signal);
  refuseInsideCallback(conversation, "compaction");
  return abortable(
    conversation.compaction.queue.run(() => compactNow(bench, order)),
    bench.signal,
  );
}

async function compactNow(bench: Workbench, order: CompactionOrder): Promise<CompactionResult> {
  const conversation = await bench.access.current(bench.signal);
  const survey = surveyOf(bench, conversation);
  const urgent = order.trigger === "overflow" || survey.tokens > survey.budget.limit;
  const mayAsk = order.trigger === "manual" || conversation.compaction.mayAsk(bench.runtime.now(), urgent);
  const plan = (mayAsk || urgent) && order.plan(survey);
  const result = plan && (await new Compaction(bench, conversation, order, plan, { urgent, mayAsk }).run());
  return result || { compacted: false, tokensBefore: survey.tokens, tokensAfter: survey.tokens };
}

/** One planned compaction, from the hook to the notice. */
class Compaction {
  constructor(
    private readonly bench: Workbench,
    private readonly conversation: Conversation,
    private readonly order: CompactionOrder,
    private readonly plan: CompactionPlan,
    /** `urgent`: the context no longer fits. `mayAsk`: the summariser is not being given a rest. */
    private readonly state: { urgent: boolean; mayAsk: boolean },
  ) {}

  async run(): Promise<CompactionResult | undefined> {
    const { bench, conversation, order, plan } = this;
    const { events, logger, config } = bench.runtime;
    const { cancel, summary } = events.hooks.size > 0 ? await asCallbackOf(conversation, () => this.askHooks()) : {};
    if (cancel) return undefined;
    await flushMemory(bench);

    const facts = {
      key: conversation.key,
      trigger: order.trigger,
      messageCount: plan.removed.length,
      tokensBefore: plan.survey.tokens,
    };
    logger.info?.(`embedded run auto-compaction start: key=${facts.key} trigger=${facts.trigger}`);
    if (config.compaction.notifyUser) this.notify("🧹 Compacting the conversation…");
    events.emit("before_compaction", facts);

    const appendix = [recallNote(conversation.lastFrame?.tools), await readAppendix(bench.runtime)]
      .filter(Boolean)
      .join("\n\n");
    const layout = layOut(plan, config.compaction, appendix);
    const taking = {
      bench,
      survey: plan.survey,
      maxTokens: layout.notesTokens,
      focus: order.instructions,
      finished: conversation.compaction.finished,
    };
    const notes = summary ? { text: summary, provisional: false, fromHook: true } : await this.takeNotes(taking);
    const draft = notes && composeCompaction(plan, layout, order.provisional ? { ...notes, provisional: true } : notes);
    const committed = draft && (await commit(bench, plan, draft, order.trigger));
    this.announce(committed);
    if (!draft || !committed) return undefined;

    const { tokensAfter, provisional, row } = committed;
    const outcome = { tokensBefore: facts.tokensBefore, tokensAfter, summary: draft.summary, provisional };
    events.emit("after_compaction", { ...facts, ...outcome, compactionCount: row?.compactionCount ?? 1 });
    return { compacted: true, ...outcome };
  }

  /** The first hook that cancels or supplies a summary decides. One that fails is passed over. */
  private async askHooks(): Promise<BeforeCompactVerdict> {
    const { bench, conversation, order, plan } = this;
    const { events, logger, config } = bench.runtime;
    for (const hook of events.hooks) {
      try {
        const span = plan.survey.view.carried.provisional ? await originalsOf(conversation, plan) : newSpanOf(plan);
        const event = {
          ...copyJson(span),
          key: conversation.key,
          trigger: order.trigger,
          tokensBefore: plan.survey.tokens,
          instructions: order.instructions,
        };
        const verdict = await withSignal(
          [bench.signal],
          async (signal) => hook({ ...event, signal }),
          config.compaction.timeoutSeconds * 1000,
        );
        const { cancel, summary } = (verdict ?? {}) as BeforeCompactVerdict;
        if (cancel || summary?.trim()) return { cancel, summary: summary?.trim() };
      } catch (error) {
        bench.signal?.throwIfAborted();
        logger.warn?.(`A session_before_compact hook failed: ${messageOf(error)}`);
      }
    }
    return {};
  }

  /** Gives nothing if the summariser failed and the context can do without. */
  private async takeNotes(taking: NoteTaking): Promise<Notes | undefined> {
    const { bench, conversation, order, plan } = this;
    const { urgent, mayAsk } = this.state;
    const span = newSpanOf(plan);
    let stopgap: Notes | undefined;
    try {
      if (mayAsk) {
        // The new messages go first: a summariser that is still down then fails before the older span has been read.
        let notes = await summarise(span, { ...taking, cached: cachedPrefixOf(bench, conversation, plan) });
        if (plan.survey.view.carried.provisional) {
          stopgap = { ...notes, provisional: true };
          notes = await summarise(await originalsOf(conversation, plan), taking);
        }
        conversation.compaction.succeeded();
        return notes;
      }
    } catch (error) {
      bench.signal?.throwIfAborted();
      this.noteFailure(error);
      if (order.trigger === "manual" && !urgent && !stopgap) {
        this.announce(undefined);
        if (isAbortOrTimeout(error) && bench.runtime.config.compaction.provider) throw error;
        const text = `The summariser failed, so the conversation is unchanged: ${messageOf(error)}`;
        throw new ThreadkeepError("COMPACTION_FAILED", text, { cause: error });
      }
    }
    return stopgap ?? (urgent ? { text: extract(span, taking), provisional: true } : undefined);
  }

  private noteFailure(error: unknown): void {
    const { events, logger, now } = this.bench.runtime;
    const { key, compaction } = this.conversation;
    compaction.failed(now(), isAbortOrTimeout(error));
    logger.warn?.(`The summariser failed for ${key}: ${messageOf(error)}`);
    events.emit("compaction_failed", { key, trigger: this.order.trigger, error });
  }

  private announce(committed: Committed | undefined): void {
    const { logger, config } = this.bench.runtime;
    const { notifyUser } = config.compaction;
    const { verboseLevel = "off", compactionCount = 1 } = committed?.row ?? {};
    logger.info?.(
      `embedded run auto-compaction ${committed ? "complete" : "incomplete"}: key=${this.conversation.key}`,
    );
    if (verboseLevel !== "off" && this.order.trigger !== "manual")
      this.notify(`🧹 Auto-compaction complete (count ${compactionCount})`);
    else if (notifyUser)
      this.notify(committed ? "🧹 Compaction complete" : "🧹 Compaction did not finish. Nothing was changed.");
  }

  private notify(text: string): void {
    this.bench.access.notices?.push(text);
    this.bench.runtime.events.emit("notice", { key: this.conversation.key, text });
  }
}
