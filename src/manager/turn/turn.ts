import { withdrawalDraft } from "../../context/progress.js";
import { silenceOfEvent } from "../../context/silence-mode.js";
import type { Survey } from "../../context/survey.js";
import { warn } from "../../conversation/environment.js";
import type { Handle, Use } from "../../conversation/handle.js";
import type { Lease } from "../../conversation/lease.js";
import { abortable, eitherSignal } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { MAX_UNSENT_ANSWERS } from "../../shared/limits.js";
import { setWatch, type TurnWatch, tellListeners } from "../../shared/turn-watch.js";
import type { CronRun } from "../../store/cron-runs.js";
import { pendingOf, withoutUnsent, withUnsent } from "../../store/pending.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { newEntryId } from "../../transcript/entry.js";
import type { UserMessage } from "../../transcript/message.js";
import type { Runtime } from "../core/runtime.js";
import type { Session } from "../core/session.js";
import type { Task, TurnHooks } from "../core/task.js";
import { releaseAndMaintain, runTask, surveyOf, taskOn } from "../core/task.js";
import type { OpenTurn, TurnResult } from "../core/turn-types.js";
import { cronJobOf, finishRun } from "../lifecycle/cron.js";
import { addToInbox, itemsFor, takeFromInbox, waitingChatOf } from "../lifecycle/inbox.js";
import { closeUnfinishedTurn } from "../lifecycle/unfinished-turn.js";
import { SessionMethods } from "../session/session-methods.js";
import type { Admission, Inbound } from "./admit.js";
import { admit } from "./admit.js";
import type { Delivery, Send } from "./outbox.js";
import { sendAll } from "./outbox.js";
import { stillUnanswered } from "./still-unanswered.js";
import { tidyUp } from "./tidy-up.js";
import type { TurnControl } from "./turn-control.js";
import { resultOf, unsentOf } from "./turn-result.js";
import { TurnTally } from "./turn-tally.js";

/** One turn, from getting its key to its result. */
export class Turn implements TurnHooks {
  readonly answerMarks: TurnHooks["answerMarks"];
  silence: TurnHooks["silence"];
  private readonly session: Session;
  private readonly adapter: TurnWatch;
  private readonly lease: Lease;
  private readonly notices: string[] = [];
  private readonly tally = new TurnTally();
  private readonly startedAt: number;
  private admission: Admission = { replies: [], background: false };
  /** Of the answers that earlier turns left unsent. */
  private delivery: Delivery | undefined;
  /** The row as the turn last saw it. */
  private row: SessionEntry | undefined;
  private hostTask: Task | undefined;
  private ownTask: Task | undefined;
  private ending: Promise<TurnResult> | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly inbound: Inbound,
    private readonly handle: Handle,
    private readonly control: TurnControl,
  ) {
    this.lease = handle.lease as Lease;
    this.lease.waiter.atEnd = [];
    this.startedAt = runtime.now();
    this.answerMarks = inbound.options.send && { turn: control.id };
    handle.onAppend = this.tally.add.bind(this.tally);
    this.session = new SessionMethods(
      runtime,
      inbound.address,
      handle.key,
      (use, work) => this.runTask(use, work),
      control.signal,
    );
    const reopen = (id: string): Promise<unknown> => handle.append(() => [withdrawalDraft(id)], control.signal);
    const defer = (message: UserMessage, answer: boolean): Promise<unknown> => {
      const arrival = { id: newEntryId(), target: handle.key, address: inbound.address, message, answer, isCopy: true };
      return addToInbox(this.task(), arrival, undefined);
    };
    this.adapter = { hasInput: inbound.arrival !== undefined, hasStepped: false, holdsInbox: false, reopen, defer };
    setWatch(this.session, this.adapter);
  }

  async begin(): Promise<Turn> {
    const { inbound, control } = this;
    this.watch();
    try {
      await this.lease.waiter.run(async () => {
        this.admission = await admit(this.task(), inbound, control.id);
        if (!this.admission.outcome) this.tally.resume(() => this.handle.conversation.view);
        if (this.admission.background) this.silence = silenceOfEvent(this.handle.conversation.view.branch);
        if (inbound.options.send) await this.sendEarlier(inbound.options.send);
        else this.notices.push(...this.admission.replies);
      });
      control.signal.throwIfAborted();
    } catch (error) {
      await this.wrapUp(undefined, true);
      throw error;
    }
    control.onStop = this.end.bind(this, false);
    return this;
  }

  /** Does the host's work, if the turn needs any, and ends. */
  async run(work: (session: Session) => unknown): Promise<TurnResult> {
    try {
      if (!this.admission.outcome)
        await abortable(
          this.lease.waiter.run(() => this.doWork(work)),
          this.control.signal,
        );
    } catch (error) {
      await this.end(false).catch(() => {});
      throw error;
    }
    return this.end(true);
  }

  private async doWork(work: (session: Session) => unknown): Promise<void> {
    let value: unknown;
    try {
      value = await work(this.session);
    } catch (error) {
      await this.housekeeping(() => tellListeners(this.session, { error }));
      throw error;
    }
    await tellListeners(this.session, { value });
  }

  /** Hands the turn to a host that will end it. */
  detach(): OpenTurn {
    this.lease.waiter.isDetached = true;
    let ended: Promise<TurnResult> | undefined;
    return {
      session: this.session,
      handled: this.admission.outcome !== undefined,
      end: (outcome) => {
        ended ??= this.endDetached(!outcome?.failed && outcome?.error === undefined, outcome?.error);
        return ended;
      },
    };
  }

  private async endDetached(succeeded: boolean, error: unknown): Promise<TurnResult> {
    try {
      if (!this.ending) await tellListeners(this.session, error === undefined ? { value: undefined } : { error });
    } catch (error) {
      await this.end(false).catch(() => {});
      throw error;
    }
    return this.end(succeeded);
  }

  async beforeRequest(task: Task): Promise<void> {
    if (this.ending) return;
    this.watch();
    const row = await abortable(this.handle.conversation.readRow(), task.signal);
    this.control.obey(row);
    this.adapter.hasStepped = true;
    if (row?.inbox === undefined || this.adapter.holdsInbox) return;
    const items = itemsFor(pendingOf(row).inbox, waitingChatOf(this.handle.conversation.view));
    this.tally.add(await takeFromInbox(task, items, "inSession"));
  }

  private watch(): void {
    this.control.watch(this.runtime.storage, this.handle.key, () => this.lease.isHeld);
  }

  /** For the turn's own work. The host's calls have a signal of their own too, and count as steps of the turn. */
  private task(): Task {
    this.ownTask ??= this.taskWith(this.control.signal, undefined);
    return this.ownTask;
  }

  private taskWith(signal: AbortSignal | undefined, turn: TurnHooks | undefined): Task {
    return Object.assign(taskOn(this.runtime, this.handle, signal), { notices: this.notices, turn });
  }

  private runTask<T>(use: Use, work: (task: Task) => Promise<T>): Promise<T> {
    const { signal, isStopping, stoppedBy } = this.control;
    if (stoppedBy && !isStopping) throw signal.reason;
    // Hooks and listeners that run as the turn ends may use its session, so this must not wait for the end.
    if (this.ending) return runTask(this.runtime, this.inbound.address, use, work);
    this.hostTask ??= this.taskWith(signal, this);
    const both = isStopping ? undefined : eitherSignal(signal, use.signal);
    const task = both === signal ? this.hostTask : this.taskWith(both, this);
    return this.handle.run(() => work(task));
  }

  private async sendEarlier(send: Send): Promise<void> {
    this.delivery = await sendAll(this.task(), await this.handle.conversation.readRow(), send);
    const { errors } = this.delivery;
    // Otherwise an answer that its channel will never take would fail every later turn.
    const isAllThereIs = this.admission.outcome !== undefined;
    if (errors.length >= (isAllThereIs ? 1 : MAX_UNSENT_ANSWERS)) throw errors[0];
  }

  private end(succeeded: boolean): Promise<TurnResult> {
    this.ending ??= this.handle.run(async () => {
      let outcome: CronRun["outcome"] | undefined = this.control.stoppedBy ? "aborted" : "failed";
      let isUnfinished = true;
      try {
        return await this.lease.waiter.run(async () => {
          const { result, survey } = await this.store(succeeded);
          isUnfinished = !succeeded;
          if (result.kind === "duplicate" || result.kind === "idle" || this.admission.outcome?.kind === "idle")
            outcome = undefined;
          else if (succeeded) outcome = result.kind;
          if (succeeded && !this.admission.outcome) await this.send(result);
          if (succeeded && survey) await this.housekeeping(() => tidyUp(this.task(), survey));
          return this.withNotices(result);
        });
      } finally {
        await this.wrapUp(outcome, isUnfinished);
      }
    });
    return this.ending;
  }

  /** Makes what the turn wrote durable, also if it failed, and notes on the row how it went. */
  private async store(succeeded: boolean): Promise<{ result: TurnResult; survey?: Survey }> {
    const { lease, control, admission } = this;
    const wasStopped = control.signal.aborted;
    await lease.settle();
    if (lease.failure) throw lease.failure;
    // A duplicate or a command may write nothing, yet it vouches for earlier writes, whose flush may have failed.
    const synced = admission.outcome?.kind === "idle" ? undefined : lease.sync();
    // While nothing else depends on it, the row is written as the disk works.
    if (wasStopped || this.inbound.options.send || this.handle.conversation.row?.unanswered) await synced;
    if (wasStopped) throw control.signal.reason;
    const { conversation } = this.handle;
    const result = (): TurnResult => this.result(this.row ?? conversation.row);
    const noted = this.housekeeping(() => this.noteOnRow(succeeded)).then((survey) => ({
      survey,
      branch: conversation.log?.branch,
      result: result(),
    }));
    await Promise.allSettled([synced, noted]);
    await synced;
    const early = await noted;
    // The answer may have been retracted while the disk worked.
    return conversation.log?.branch === early.branch ? early : { ...early, result: result() };
  }

  /** Gives the conversation's size, if the turn got an answer. */
  private async noteOnRow(succeeded: boolean): Promise<Survey | undefined> {
    const { runtime, lease, tally, admission, control } = this;
    const conversation = await lease.current(undefined);
    const survey = tally.lastAnswer && surveyOf(this.task(), conversation);
    const isOver = succeeded && !admission.outcome;
    if (!survey && !isOver) {
      this.row = await runtime.storage.getRow(conversation.key);
      if (admission.outcome?.kind === "idle" && this.row?.unanswered)
        await conversation.noteOnRow(() => ({ unanswered: undefined }));
      return undefined;
    }
    const unanswered = stillUnanswered(conversation.view, tally, admission.background);
    const note = (row: SessionEntry): Partial<SessionEntry> => {
      const counters = survey && tally.rowFields(survey);
      const pending = pendingOf(row);
      // A `begin` that let go of its key may have been taken for dead, and lost its mark.
      if (!isOver || pending.hasTurnBesides(control.id)) return { ...counters };
      return {
        ...counters,
        openTurn: undefined,
        unanswered: unanswered(pending.unanswered),
        ...(this.inbound.options.send && withUnsent(row, unsentOf(this.result(row), tally))),
      };
    };
    this.row = await conversation.noteOnRow(note, { lastSeen: conversation.lastSeenRow });
    return survey;
  }

  private async send(result: TurnResult): Promise<void> {
    const { send } = this.inbound.options;
    const id = unsentOf(result, this.tally)?.id;
    if (!send || !id) return;
    // A stop that came after the answer was too late for it, but one that comes now ends the wait for the channel.
    const { signal } = this.control;
    await abortable(Promise.resolve(send(this.withNotices(result))), signal.aborted ? undefined : signal);
    await this.housekeeping(() =>
      this.handle.conversation.noteOnRow((row) => withoutUnsent(row, [id]), { lastSeen: this.row }),
    );
  }

  private result(row: SessionEntry | undefined): TurnResult {
    const { admission, delivery, inbound, tally, silence } = this;
    if (admission.outcome?.kind === "idle" && delivery?.lastSent) return delivery.lastSent;
    return resultOf(this.task(), { inbound, outcome: admission.outcome, tally, silence }, row);
  }

  private withNotices(result: TurnResult): TurnResult {
    if (this.tally.lastAnswer) this.notices.unshift(...this.handle.conversation.compaction.notices.splice(0));
    return this.notices.length > 0 ? { ...result, notices: [...this.notices] } : result;
  }

  /** What has to happen however the turn went. It never throws. */
  private async wrapUp(outcome: CronRun["outcome"] | undefined, isUnfinished: boolean): Promise<void> {
    const { runtime, handle, lease, control, startedAt } = this;
    const task = (): Task => this.taskWith(undefined, undefined);
    const job = cronJobOf(this.inbound.address);
    if (isUnfinished) await this.housekeeping(() => closeUnfinishedTurn(task(), control));
    if (job !== undefined && outcome) {
      const run = { startedAt, endedAt: runtime.now(), outcome };
      await this.housekeeping(() =>
        lease.writeRegardless((conversation, lock) =>
          finishRun(runtime, conversation, lock, job, { ...run, sessionId: lease.lostSessionId }),
        ),
      );
    }
    const ends = lease.waiter.atEnd ?? [];
    lease.waiter.atEnd = undefined;
    for (const end of ends) await this.housekeeping(end);
    // What no step took in goes behind the answer.
    if (!lease.failure && (!this.row || this.row.inbox !== undefined || this.inbound.options.send)) {
      await this.housekeeping(async () =>
        takeFromInbox(
          task(),
          itemsFor(pendingOf(await runtime.storage.getRow(handle.key)).inbox, undefined),
          "betweenTurns",
        ),
      );
    }
    control.dispose();
    await this.housekeeping(() => releaseAndMaintain(runtime, handle));
    control.onEnd?.();
  }

  /** What is stored stays stored, so a failure of this work is no failure of the turn. */
  private async housekeeping<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (error !== this.control.signal.reason)
        warn(this.runtime.logger, `Tidying up after a turn on ${this.handle.key} failed: ${messageOf(error)}`);
      return undefined;
    }
  }
}
