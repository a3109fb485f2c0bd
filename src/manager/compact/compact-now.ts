import { composeCompaction, type Layout, layOut, type Notes } from "../../compaction/compose.js";
import { judgeSummary } from "../../compaction/judge.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { type Prepared, preparedIn } from "../../compaction/prepared.js";
import type { Survey } from "../../context/survey.js";
import { asCallbackOf } from "../../conversation/callback-guard.js";
import type { Conversation } from "../../conversation/conversation.js";
import { isAbortOrTimeout, withSignal } from "../../shared/abort.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import type { BeforeCompactVerdict, CompactionTrigger } from "../core/events.js";
import type { CompactionResult } from "../core/session.js";
import { surveyOf, type Task } from "../core/task.js";
import { appendixOf } from "./appendix.js";
import { cachedPrefixOf } from "./cached-summary.js";
import { type Committed, commit, keepPrepared } from "./commit.js";
import { counted } from "./landing.js";
import { flushMemory } from "./memory-flush.js";
import { needsFiles, newSpanOf, originalsOf, surveyOfOriginals } from "./originals.js";
import { extract, type NoteTaking, summarise } from "./summarise.js";

export interface CompactionOrder {
  trigger: CompactionTrigger;
  /** Called when this compaction's turn comes, since another may have done the job by then. */
  plan(survey: Survey): CompactionPlan | undefined;
  /** The focus of a manual compaction. */
  instructions?: string;
  /** Marks the summary as a stopgap, however well it went. */
  provisional?: boolean;
  /** Only takes the notes, for a later compaction to use. */
  ahead?: boolean;
}

/** Call it at the head of the queue of compactions. */
export async function compactNow(task: Task, order: CompactionOrder): Promise<CompactionResult> {
  const conversation = await task.handle.current(task.signal);
  const survey = surveyOf(task, conversation);
  const urgent = order.trigger === "overflow" || survey.tokens > survey.budget.limit;
  const mayAsk = order.trigger === "manual" || conversation.compaction.mayAsk(task.runtime.now(), urgent);
  // Notes that were written without the focus may have left out what it asks for.
  const prepared = order.instructions ? undefined : preparedIn(survey.view);
  const sketch = mayAsk || urgent || prepared ? order.plan(survey) : undefined;
  const canGoOn = sketch && (mayAsk || urgent || prepared?.cut === sketch.removed.length);
  const whole = canGoOn ? await surveyOfOriginals(task, survey) : undefined;
  const plan = whole === survey ? sketch : whole && order.plan(whole);
  const unchanged = { compacted: false, tokensBefore: survey.tokens, tokensAfter: survey.tokens };
  if (!plan) return unchanged;
  const carryOut = (on: Task): Promise<CompactionResult | undefined> => {
    const compaction = new Compaction(on, conversation, order, plan, { urgent, mayAsk, prepared });
    return order.ahead ? compaction.prepare() : compaction.run();
  };
  const hasFailed = (): boolean => conversation.compaction.hasFailed;
  const isPaidFor = prepared?.cut === plan.removed.length;
  return (await (isPaidFor ? carryOut(task) : counted(task, carryOut, hasFailed))) ?? unchanged;
}

/** One planned compaction, from the hook to the notice. */
class Compaction {
  constructor(
    private readonly task: Task,
    private readonly conversation: Conversation,
    private readonly order: CompactionOrder,
    private readonly plan: CompactionPlan,
    /** `urgent`: the context no longer fits. `mayAsk`: the summariser is not being given a rest. */
    private readonly state: { urgent: boolean; mayAsk: boolean; prepared: Prepared | undefined },
  ) {}

  /** Takes the notes and stores them. Nothing changes for the model or the user yet, so nothing is announced. */
  async prepare(): Promise<undefined> {
    const { task, plan } = this;
    const startedAt = task.runtime.now();
    const { cancel, notes: supplied } = await this.begin();
    if (cancel) return;
    const notes = supplied ?? (await this.takeNotes(await this.layOut()));
    if (notes) await keepPrepared(task, plan, notes, task.runtime.now() - startedAt);
  }

  async run(): Promise<CompactionResult | undefined> {
    const { task, conversation, order, plan } = this;
    const { events, logger, config } = task.runtime;
    const { cancel, notes: supplied } = await this.begin();
    if (cancel) return undefined;

    const facts = {
      key: conversation.key,
      trigger: order.trigger,
      messageCount: plan.removed.length,
      tokensBefore: plan.survey.tokens,
    };
    logger.info?.(`embedded run auto-compaction start: key=${facts.key} trigger=${facts.trigger}`);
    if (config.compaction.notifyUser) this.notify("🧹 Compacting the conversation…");
    events.emit("before_compaction", facts);

    const layout = await this.layOut();
    const notes = supplied ?? (await this.takeNotes(layout));
    const draft = notes && composeCompaction(plan, layout, order.provisional ? { ...notes, provisional: true } : notes);
    const committed = draft && (await commit(task, plan, draft, order.trigger));
    this.announce(committed);
    if (!draft || !committed) return undefined;

    const { tokensAfter, provisional, row } = committed;
    const outcome = { tokensBefore: facts.tokensBefore, tokensAfter, summary: draft.summary, provisional };
    events.emit("after_compaction", { ...facts, ...outcome, compactionCount: row?.compactionCount ?? 1 });
    return { compacted: true, ...outcome };
  }

  /** The hooks and the memory flush, unless they have had their say on these very messages. */
  private async begin(): Promise<{ cancel?: boolean; notes?: Notes }> {
    const { task, conversation, plan } = this;
    const { prepared } = this.state;
    if (prepared?.cut === plan.removed.length) return { notes: prepared.notes };
    const { hooks } = task.runtime.events;
    const { cancel, summary } = hooks.size > 0 ? await asCallbackOf(conversation, () => this.askHooks()) : {};
    if (cancel) return { cancel };
    await flushMemory(task);
    return summary ? { notes: { text: summary, provisional: false, fromHook: true } } : {};
  }

  private async layOut(): Promise<Layout> {
    return layOut(this.plan, this.task.runtime.config.compaction, await appendixOf(this.task, this.plan));
  }

  /** The first hook that cancels or supplies a summary decides. One that fails is passed over. */
  private async askHooks(): Promise<BeforeCompactVerdict> {
    const { task, conversation, order, plan } = this;
    const { events, logger, config } = task.runtime;
    for (const hook of events.hooks) {
      try {
        const span = plan.survey.view.carried.provisional
          ? await originalsOf(conversation, plan, needsFiles(task.runtime))
          : newSpanOf(plan);
        const event = {
          ...copyJson(span),
          key: conversation.key,
          trigger: order.trigger,
          tokensBefore: plan.survey.tokens,
          instructions: order.instructions,
        };
        const verdict = await withSignal(
          [task.signal],
          async (signal) => hook({ ...event, signal }),
          config.compaction.timeoutSeconds * 1000,
        );
        const { cancel, summary } = (verdict ?? {}) as BeforeCompactVerdict;
        if (cancel) return { cancel };
        if (!summary?.trim()) continue;
        const { text, fault } = judgeSummary(summary);
        if (fault) throw new Error(`its summary ${fault}`);
        return { summary: text };
      } catch (error) {
        task.signal?.throwIfAborted();
        logger.warn?.(`A session_before_compact hook failed: ${messageOf(error)}`);
      }
    }
    return {};
  }

  /** Gives nothing if the summariser failed and the context can do without. */
  private async takeNotes(layout: Layout): Promise<Notes | undefined> {
    const { task, conversation, order, plan } = this;
    const { urgent, mayAsk, prepared } = this.state;
    const taking: NoteTaking = {
      task,
      survey: plan.survey,
      maxTokens: layout.notesTokens,
      focus: order.instructions,
      finished: conversation.compaction.finished,
    };
    // What has been summarised already is not paid for again.
    const base = prepared && !prepared.notes.provisional && prepared.cut < plan.removed.length ? prepared : undefined;
    const span = base
      ? { ...newSpanOf({ ...plan, removed: plan.removed.slice(base.cut) }), previousSummary: base.notes.text }
      : newSpanOf(plan);
    let stopgap: Notes | undefined;
    try {
      if (mayAsk) {
        const isRedo = !base && plan.survey.view.carried.provisional;
        const cached = base ? undefined : cachedPrefixOf(task, conversation, plan);
        // The new messages go first: a summariser that is still down then fails before the older span has been read.
        if (isRedo && span.messages.length > 0)
          stopgap = { ...(await summarise(span, { ...taking, cached })), provisional: true };
        const notes = await (isRedo
          ? summarise(await originalsOf(conversation, plan, needsFiles(task.runtime)), taking)
          : summarise(span, { ...taking, cached }));
        conversation.compaction.succeeded();
        return notes;
      }
    } catch (error) {
      task.signal?.throwIfAborted();
      this.noteFailure(error);
      if (order.trigger === "manual" && !urgent && !stopgap) {
        this.announce(undefined);
        if (isAbortOrTimeout(error) && task.runtime.config.compaction.provider) throw error;
        const text = `The summariser failed, so the conversation is unchanged: ${messageOf(error)}`;
        throw new ThreadkeepError("COMPACTION_FAILED", text, { cause: error });
      }
    }
    return stopgap ?? (urgent ? { text: extract(span, taking), provisional: true } : undefined);
  }

  private noteFailure(error: unknown): void {
    const { events, logger, now } = this.task.runtime;
    const { key, compaction } = this.conversation;
    compaction.failed(now(), isAbortOrTimeout(error));
    logger.warn?.(`The summariser failed for ${key}: ${messageOf(error)}`);
    events.emit("compaction_failed", { key, trigger: this.order.trigger, error });
  }

  private announce(committed: Committed | undefined): void {
    const { logger, config } = this.task.runtime;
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
    this.task.notices?.push(text);
    this.task.runtime.events.emit("notice", { key: this.conversation.key, text });
  }
}
