import type { SilentOverflow } from "../../budget/silent-overflow.js";
import type { Frame } from "../../budget/sizer.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { withNeededTools } from "../../context/outgoing.js";
import type { Conversation } from "../../conversation/conversation.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { continuesSession } from "../../store/checkpoint.js";
import { type CheckedMessage, checkMessage } from "../../transcript/accept-message.js";
import { copierFor } from "../../transcript/copy-message.js";
import type { Entry, MessageEntry, RequestRecord } from "../../transcript/entry.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import { type AssistantMessage, blocksOf, isText } from "../../transcript/message.js";
import { stopDraft } from "../../transcript/own-entries.js";
import { withPromptSize } from "../../transcript/server-blocks.js";
import { systemPromptText } from "../../transcript/system-prompt.js";
import { isUnsendableCompaction } from "../../transcript/unsendable-compaction.js";
import { messageDrafts } from "../core/drafts.js";
import { sizeToShow } from "../core/glance.js";
import { overrideOf } from "../core/models.js";
import { checkPlugin, type Runtime } from "../core/runtime.js";
import type { SessionContext, StepOptions } from "../core/session.js";
import { outgoingOf, type Task } from "../core/task.js";
import { notAnAnswer, overflowIn } from "./answer-overflow.js";
import { forgetFutile, isFutile, noteFutile } from "./futile-searches.js";
import { duePruning } from "./prune.js";
import {
  buildRequest,
  canBeWindow,
  learnFromAnswer,
  type Outstanding,
  rebuildFromOriginals,
  rebuildRequest,
  rebuildWithoutRecalled,
} from "./request-pipeline.js";
import { wholeAnswer } from "./resume.js";
import { type Attempt, announce, omissionDrafts, Trials, withUnconfirmedBack } from "./trials.js";

/** The conversations whose last step with text did not stream it. */
const unstreamed = new WeakSet<Conversation>();

/** One session's model calls: the request that is out, and how often it has been refused. */
export class Stepper {
  /** Some of the current answer has reached the user. */
  delivered = false;
  private outstanding: Attempt | undefined;
  /** Set while the request that is out is a trial. */
  private trials: Trials | undefined;
  /** The host named the model, and so has chosen the `Llm` to go with it. */
  private namesModel = false;
  private refusals: string[] = [];
  /** A request that had unconfirmed omissions back has been refused. */
  private isStillRefused = false;
  /** The error with which `record` last turned an answer down, and why it did. */
  private turnedDown: { error: unknown; overflow: SilentOverflow } | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly onStored: (task: Task, entries: readonly Entry[]) => void,
  ) {}

  /** The signal of the request that is out. */
  get signal(): AbortSignal | undefined {
    return this.outstanding?.task.signal;
  }

  step(task: Task, llm: Llm, options: StepOptions): Promise<AssistantMessage> {
    return wholeAnswer(() => this.call(task, llm, options));
  }

  private async call(task: Task, llm: Llm, options: StepOptions): Promise<AssistantMessage> {
    this.startAfresh();
    for (let request = await this.prepare(task, options); ; ) {
      let checked: CheckedMessage;
      try {
        const answer = await abortable(Promise.resolve(llm(request)), task.signal);
        // Some clients return a refusal as a message instead of throwing it.
        const returned = answer?.stopReason === "error" && new Error(answer.errorMessage);
        if (returned && this.isRefusal(returned, answer)) throw returned;
        checked = this.screen(task, checkMessage(answer));
      } catch (error) {
        request = await this.recover(task, error, unstreamed.has(task.handle.conversation));
        continue;
      }
      if (this.delivered) unstreamed.delete(task.handle.conversation);
      else if (checked.role === "assistant" && blocksOf(checked).some(isText)) unstreamed.add(task.handle.conversation);
      if (this.trials?.search.isProbing && (this.delivered || isFailure(checked))) {
        const { error } = this.trials;
        this.outstanding = undefined;
        this.startAfresh();
        throw error;
      }
      // Until the user has seen an answer, a trial that went without too much can be followed by a closer one.
      if (this.delivered || isFailure(checked) || !this.trials?.search.afterAnswer()) return this.store(task, checked);
      request = this.nextTrial(task, this.trials);
    }
  }

  private startAfresh(): void {
    this.refusals = [];
    this.isStillRefused = false;
    this.trials = undefined;
  }

  private isRefusal(error: Error, { content }: AssistantMessage): boolean {
    return Boolean(this.runtime.refusalIn(error) ?? (!content?.length && this.runtime.suspicionIn(error)));
  }

  private nextTrial(task: Task, trials: Trials): LlmRequest {
    this.outstanding = trials.attempt(task);
    return this.requestOf(this.outstanding);
  }

  async context(task: Task, options: StepOptions): Promise<SessionContext> {
    const conversation = await task.handle.current(task.signal);
    const frame = frameOf(options, conversation);
    const model = this.runtime.models.forStep(options.model, conversation);
    const sent = withNeededTools(frame, conversation.view, hygieneRulesFor(model));
    const size = frame.system === undefined && !frame.tools ? undefined : this.runtime.sizer.frame(sent);
    const sized = { ...task, model, frame: size };
    const pruned = duePruning(sized, conversation, frame.tools);
    const messages = outgoingOf(sized, pruned.view).messages(false);
    return {
      messages,
      tokens: sizeToShow(sized, pruned),
      ...(frame.system !== undefined && { system: frame.system }),
    };
  }

  async prepare(task: Task, options: StepOptions): Promise<LlmRequest> {
    const { runtime } = this;
    checkPlugin(runtime);
    await task.turn?.beforeRequest(task);
    const conversation = await task.handle.current(task.signal);
    const frame = frameOf(options, conversation);
    const model = runtime.models.forStep(options.model, conversation);
    this.namesModel = options.model !== undefined;
    conversation.namedModel = this.namesModel ? { model, override: overrideOf(conversation.row) } : undefined;
    conversation.lastModel = model;
    conversation.lastFrame = frame;
    // A host that prepares afresh after each recovery must not lose what the refusal taught.
    const refusal = this.outstanding?.task.model.id === model.id ? this.outstanding.task.refusal : undefined;
    const sent = withNeededTools(frame, conversation.view, hygieneRulesFor(model));
    this.outstanding = await buildRequest({ ...task, model, frame: runtime.sizer.frame(sent), refusal }, sent);
    this.delivered = false;
    if (!this.trials?.areFor(this.outstanding)) this.trials = undefined;
    if (!this.trials && !this.isStillRefused) this.outstanding = withUnconfirmedBack(this.outstanding);
    return this.trials ? this.nextTrial(task, this.trials) : this.requestOf(this.outstanding);
  }

  private requestOf({ request }: Outstanding): LlmRequest {
    const markDelivered = (): void => {
      this.delivered = true;
    };
    return { ...(this.namesModel ? request : this.runtime.models.marked(request)), markDelivered };
  }

  async record(task: Task, answer: CheckedMessage): Promise<AssistantMessage> {
    const sent = this.outstanding;
    try {
      return await this.store(task, this.screen(task, answer));
    } catch (error) {
      // The host may try again, and the answer is still to that request, with whatever a trial went without.
      if (error !== sent?.omission?.failure?.error) this.outstanding ??= sent;
      throw error;
    }
  }

  /** Throws unless this is an answer to keep. An overflow is kept only if the user has seen some of it. */
  private screen({ handle }: Task, answer: CheckedMessage): CheckedMessage {
    if (answer.role !== "assistant") {
      throw new ThreadkeepError("INVALID_MESSAGE", `An answer must have the role assistant, not ${answer.role}.`);
    }
    const sent = this.outstanding;
    const overflow = sent && overflowIn({ ...answer, content: blocksOf(answer) } as AssistantMessage, sent);
    if (!overflow) return answer;
    if (this.delivered) {
      learnFromAnswer({ ...sent.task, handle }, sent, overflow);
      return answer;
    }
    this.turnedDown = { error: notAnAnswer(overflow), overflow };
    throw this.turnedDown.error;
  }

  private async store(task: Task, answer: CheckedMessage): Promise<AssistantMessage> {
    const { handle, signal, turn } = task;
    const sent = this.outstanding;
    const omission = isFailure(answer) ? undefined : sent?.omission;
    this.outstanding = undefined;
    this.startAfresh();
    const entries = await handle.append((conversation) => {
      const drafts = messageDrafts(
        this.runtime,
        conversation,
        [withPromptSize(answer as AssistantMessage)],
        sent?.task.model,
      );
      if (sent && !turn) checkStillCurrent(sent, conversation);
      // Trying the request again could only fail again, so it is closed.
      if (omission?.failure) return [...omissionDrafts(omission), stopDraft("abort")];
      const { after, ...record } = sent?.record ?? {};
      const request = sent && (after === conversation.view.branch.at(-1)?.id ? (record as RequestRecord) : sent.record);
      const marks = request ? { request, ...turn?.answerMarks } : turn?.answerMarks;
      return [
        ...omissionDrafts(omission),
        ...(marks ? drafts.map((draft) => ({ ...draft, threadkeep: marks })) : drafts),
      ];
    }, signal);
    if (!isFailure(answer)) forgetFutile(task);
    this.onStored(task, entries);
    if (omission) announce(task, omission);
    if (omission?.failure) throw omission.failure.error;
    const stored = (entries[omission ? 1 : 0] as MessageEntry).message as AssistantMessage;
    return copierFor(stored)(stored) as AssistantMessage;
  }

  async recover(task: Task, error: unknown, mayProbe = false): Promise<LlmRequest> {
    task.signal?.throwIfAborted();
    const { turnedDown } = this;
    const stated = this.runtime.refusalIn(error);
    const believed = stated && this.outstanding && canBeWindow(this.outstanding, stated) ? stated : undefined;
    const refusal = turnedDown && turnedDown.error === error ? turnedDown.overflow : believed;
    try {
      if (!this.outstanding) throw error;
      const suspicion = this.runtime.suspicionIn(error);
      const { fallback } = this.outstanding;
      if (fallback && !this.delivered && (refusal || suspicion)) {
        this.isStillRefused = true;
        this.outstanding = fallback;
        return this.requestOf(fallback);
      }
      if (isUnsendableCompaction(error)) {
        this.trials = undefined;
        this.outstanding = await rebuildFromOriginals(this.outstanding, task, error);
        return this.requestOf(this.outstanding);
      }
      // Leaving out all thinking either works the first time or never does.
      const isSpent = refusal?.kind === "thinking" && this.refusals.includes("thinking");
      const hasRecalled = this.outstanding.survey.view.recalled.length > 0;
      if (!refusal || isSpent || suspicion?.isListed) {
        if (!suspicion || this.delivered) throw error;
        if (hasRecalled) {
          this.outstanding = await rebuildWithoutRecalled(this.outstanding, task);
          return this.requestOf(this.outstanding);
        }
        this.trials ??= new Trials(this.outstanding, error, suspicion, mayProbe);
        const { name, search } = this.trials;
        if (isFutile(task, name)) throw this.trials.error;
        if (search.afterRefusal()) return this.nextTrial(task, this.trials);
        noteFutile(task, name);
        throw this.trials.error;
      }
      this.trials = undefined;
      // Going without the recalled blocks uses up none of the recoveries.
      const attempt = hasRecalled && refusal.kind !== "thinking" ? 1 : this.refusals.push(refusal.kind);
      this.outstanding = await rebuildRequest(this.outstanding, task, { error, refusal, attempt });
      // The room that was made serves the next request, but a retry would make the user read the text twice.
      if (this.delivered) throw error;
      return this.requestOf(this.outstanding);
    } catch (failure) {
      // An answer that the host goes on to record may be to any request, so it is no evidence.
      if (this.trials) this.outstanding = undefined;
      this.startAfresh();
      throw failure;
    }
  }
}

const isFailure = (answer: CheckedMessage): boolean =>
  answer.role === "assistant" && (answer.stopReason === "error" || answer.stopReason === "aborted");

function frameOf({ system, tools }: StepOptions, { view }: Conversation): Frame {
  return { system: system ?? systemPromptText(view.branch), tools };
}

/** Outside a turn, nothing keeps a reset or a branch from coming between a request and its answer. */
function checkStillCurrent({ sessionId, record, survey }: Outstanding, { key, row, view }: Conversation): void {
  const isOnBranch = record.after === undefined || view.branch.some(({ id }) => id === record.after);
  const wasCompacted = view.compaction !== undefined && view.compaction.id !== survey.view.compaction?.id;
  if (sessionId === undefined || (continuesSession(row, sessionId) && (isOnBranch || wasCompacted))) return;
  throw new ThreadkeepError(
    "SESSION_LOST",
    `${key} was reset, deleted or branched while the model was answering, so the answer was not stored. Make the step in a turn.`,
  );
}
