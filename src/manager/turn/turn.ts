import { answeredIds } from "../../context/redelivery.js";
import { judgeReply } from "../../context/silence.js";
import type { Survey } from "../../context/survey.js";
import type { Handle, Use } from "../../conversation/handle.js";
import type { Lease } from "../../conversation/lease.js";
import { routeFields } from "../../routing/route-fields.js";
import { sendPolicyFor } from "../../routing/send-policy.js";
import { abortable, eitherSignal, onAbort } from "../../shared/abort.js";
import type { CronRun } from "../../store/cron-runs.js";
import { withHandledIds } from "../../store/handled-ids.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { inBackground, worksInBackground } from "../compact/background.js";
import { flushMemory, isFlushNear } from "../compact/memory-flush.js";
import type { Runtime } from "../core/runtime.js";
import type { Session } from "../core/session.js";
import { releaseAndMaintain, runTask, surveyOf, type Task, taskOn } from "../core/task.js";
import type { OpenTurn, TurnResult } from "../core/turn-types.js";
import { cronJobOf, finishRun } from "../lifecycle/cron.js";
import { RoomMaker } from "../request/make-room.js";
import { SessionMethods } from "../session/session-methods.js";
import { admit, type Inbound, type Outcome } from "./admit.js";
import { TurnTally } from "./turn-tally.js";

/** One turn, from its place in the queue to its result. */
export class Turn {
  private readonly session: Session;
  private readonly lease: Lease;
  /** Set when the turn is settled without the model. */
  private outcome: Outcome | undefined;
  private readonly notices: string[] = [];
  private readonly tally = new TurnTally();
  private readonly startedAt: number;
  private ending: Promise<TurnResult> | undefined;
  private stopListening = (): void => {};

  private constructor(
    private readonly runtime: Runtime,
    private readonly inbound: Inbound,
    private readonly handle: Handle,
  ) {
    this.lease = handle.lease as Lease;
    this.startedAt = runtime.now();
    this.lease.waiter.atEnd = [];
    handle.onAppend = (entries) => this.tally.add(entries);
    this.session = new SessionMethods(runtime, handle.key, (use, work) => this.runTask(use, work));
  }

  static async begin(runtime: Runtime, inbound: Inbound, handle: Handle): Promise<Turn> {
    const turn = new Turn(runtime, inbound, handle);
    try {
      turn.outcome = await turn.lease.waiter.run(() => admit(turn.task(), inbound));
    } catch (error) {
      await turn.wrapUp(undefined).catch(() => {});
      throw error;
    }
    turn.stopListening = onAbort([inbound.options.signal], () => void turn.end(false).catch(() => {}));
    return turn;
  }

  private async runTask<T>(use: Use, work: (task: Task) => Promise<T>): Promise<T> {
    const { signal } = this.inbound.options;
    signal?.throwIfAborted();
    if (!this.ending) return this.handle.run(() => work(this.task(eitherSignal(signal, use.signal))));
    // Hooks and listeners that run as the turn ends may use its session, so this must not wait for the end.
    return runTask(this.runtime, this.inbound.address, use, work);
  }

  /** Does the host's work, if the turn needs any, and ends. */
  async run(work: (session: Session) => unknown): Promise<TurnResult> {
    const { waiter } = this.lease;
    const { signal } = this.inbound.options;
    try {
      if (!this.outcome)
        await abortable(
          waiter.run(async () => work(this.session)),
          signal,
        );
    } catch (error) {
      await this.end(false).catch(() => {});
      throw error;
    }
    return this.end(true);
  }

  /** Hands the turn to a host that will end it. */
  detach(): OpenTurn {
    this.lease.waiter.isDetached = true;
    return { session: this.session, handled: this.outcome !== undefined, end: (outcome) => this.end(!outcome?.failed) };
  }

  /** A turn whose work failed is made durable too, but is not worth a compaction. */
  private end(succeeded: boolean): Promise<TurnResult> {
    const { lease } = this;
    const finishAndWrapUp = async (): Promise<TurnResult> => {
      const result = await lease.waiter
        .run(() => this.finish(succeeded))
        .catch(async (error) => {
          await this.wrapUp(this.inbound.options.signal?.aborted ? "aborted" : "failed").catch(() => {});
          throw error;
        });
      await this.wrapUp(result.kind === "duplicate" ? undefined : succeeded ? result.kind : "failed");
      return result;
    };
    this.ending ??= this.handle.run(finishAndWrapUp);
    return this.ending;
  }

  /** What has to happen however the turn went: a cron job's record, the resets that waited, and letting go. */
  private async wrapUp(outcome: CronRun["outcome"] | undefined): Promise<void> {
    const { runtime, lease, startedAt } = this;
    const job = cronJobOf(this.inbound.address);
    const waiting = lease.waiter.atEnd ?? [];
    lease.waiter.atEnd = undefined;
    try {
      if (job !== undefined && outcome) {
        const run = { startedAt, endedAt: runtime.now(), outcome };
        await lease.writeRegardless((conversation, lock) =>
          finishRun(runtime, conversation, lock, job, { ...run, sessionId: lease.lostSessionId }),
        );
      }
      for (const work of waiting) await work();
    } finally {
      await releaseAndMaintain(runtime, this.handle);
    }
  }

  private task(signal: AbortSignal | undefined = this.inbound.options.signal): Task {
    return { ...taskOn(this.runtime, this.handle, signal), notices: this.notices };
  }

  private async finish(succeeded: boolean): Promise<TurnResult> {
    const { lease } = this;
    this.stopListening();
    await lease.settle();
    if (lease.failure) throw lease.failure;
    // The row's counters are only for display, so they are written while the disk works.
    const synced = this.sync();
    const noted = this.noteOnRow(synced);
    await Promise.allSettled([synced, noted]);
    await synced;
    const survey = await noted;
    if (survey && succeeded)
      await this.handle.fork({ mode: "shared", signal: undefined }, (handle) =>
        this.tidyUp({ ...this.task(), handle }, survey),
      );
    return this.result();
  }

  private async sync(): Promise<void> {
    const { lease } = this;
    await lease.sync();
    if (!this.outcome) return;
    // A duplicate or a command may write nothing, yet it vouches for earlier writes, whose flush may have failed.
    const { log } = await lease.current(this.inbound.options.signal);
    if (log) await this.runtime.storage.syncLog(log.name);
  }

  /** Measures the conversation, if the turn got an answer, and notes that on the row. */
  private async noteOnRow(synced: Promise<void>): Promise<Survey | undefined> {
    const { lease, tally } = this;
    const conversation = await lease.current(this.inbound.options.signal);
    if (!tally.lastAnswer) return undefined;
    const survey = surveyOf(this.task(), conversation);
    const id = isFinalAnswer(tally.lastAnswer) ? this.inbound.message.idempotencyKey : undefined;
    // When a message comes again after a system event that failed, the transcript cannot show whose answer this is.
    const isUnproven = id !== undefined && answeredIds(survey.view.carried, survey.view.items).get(id) === false;
    if (isUnproven) await synced;
    await conversation.noteOnRow((row) => ({
      ...tally.rowFields(survey),
      ...(isUnproven && withHandledIds(row, [id])),
    }));
    return survey;
  }

  /** The answer is safe by now, so this work shares the lock and does not depend on the turn keeping its place. */
  private async tidyUp(task: Task, noted: Survey): Promise<void> {
    const { conversation } = task.handle;
    // If a compaction landed while the disk worked, the old size would use up the new cycle's memory flush.
    const survey = conversation.view === noted.view ? noted : surveyOf(task, conversation);
    const isFlushDue = isFlushNear(this.runtime, survey);
    const later = worksInBackground(this.runtime);
    if (isFlushDue && !later) await flushMemory(task);
    await new RoomMaker(task, "threshold", survey).compactRecent();
    // If a compaction has just been started, it runs the flush itself.
    if (isFlushDue && later) inBackground(task, (on) => conversation.compaction.queue.run(() => flushMemory(on)));
    this.notices.unshift(...conversation.compaction.notices.splice(0));
  }

  private async result(): Promise<TurnResult> {
    const {
      notices,
      handle: { key },
    } = this;
    const {
      address,
      options: { source },
    } = this.inbound;
    const row = await this.runtime.storage.getRow(key);
    // Where chats share a session, the row may by now describe another than this turn's.
    const own = { ...row, ...routeFields(address) };
    const route = own.deliveryContext;
    const isAllowed = sendPolicyFor(this.runtime.config.session.sendPolicy, key, own) === "allow";
    const { kind, text } = this.outcome ?? judgeReply(this.tally.text, { background: source !== "user" });
    return {
      kind,
      text,
      deliver: (kind === "reply" || kind === "command") && isAllowed,
      sessionId: row?.sessionId ?? "",
      key,
      ...(route && { route: { ...route } }),
      ...(notices.length > 0 && { notices }),
    };
  }
}
