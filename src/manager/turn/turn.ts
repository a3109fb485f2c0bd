import { answeredIds } from "../../context/redelivery.js";
import { judgeReply } from "../../context/silence.js";
import type { Survey } from "../../context/survey.js";
import { routeFields } from "../../routing/route-fields.js";
import { sendPolicyFor } from "../../routing/send-policy.js";
import { abortable, eitherSignal, onAbort } from "../../shared/abort.js";
import type { CronRun } from "../../store/cron-runs.js";
import { withHandledIds } from "../../store/handled-ids.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { inBackground, worksInBackground } from "../compact/background.js";
import { flushMemory, isFlushNear } from "../compact/memory-flush.js";
import { cronJobOf, finishRun } from "../lifecycle/cron.js";
import { RoomMaker } from "../request/make-room.js";
import { type Scope, surveyOf, type Workbench } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import { benchAtRest } from "../session/bench-at-rest.js";
import { type Door, outsideDoor } from "../session/door.js";
import type { Session } from "../session/session.js";
import { SessionHandle } from "../session/session-handle.js";
import { outsideAccess } from "../state/access.js";
import type { Conversation } from "../state/conversation.js";
import type { Loan } from "../state/conversations.js";
import { Lease } from "../state/lease.js";
import { admit, type Inbound, type Outcome } from "./admit.js";
import { TurnTally } from "./turn-tally.js";
import type { OpenTurn, TurnResult } from "./turn-types.js";

/** One turn, from its place in the queue to its result. */
export class Turn implements Door {
  private readonly session: Session;
  private readonly lease: Lease;
  /** Set when the turn is settled without the model. */
  private outcome: Outcome | undefined;
  private readonly tally = new TurnTally();
  private readonly startedAt: number;
  private ending: Promise<TurnResult> | undefined;
  private stopListening = (): void => {};

  private constructor(
    private readonly runtime: Runtime,
    private readonly inbound: Inbound,
    key: string,
  ) {
    this.lease = new Lease(runtime, key, inbound.options.signal, this.tally);
    this.startedAt = runtime.now();
    this.lease.waiter.atEnd = [];
    this.session = new SessionHandle(runtime, key, this);
  }

  static async begin(runtime: Runtime, inbound: Inbound, loan: Loan): Promise<Turn> {
    const { signal } = inbound.options;
    const turn = new Turn(runtime, inbound, loan.conversation.key);
    const { lease } = turn;
    try {
      const bench = turn.benchFor(await lease.begin(loan));
      turn.outcome = await lease.waiter.run(() => admit(bench, inbound));
    } catch (error) {
      await turn.wrapUp(undefined).catch(() => {});
      throw error;
    }
    turn.stopListening = onAbort([signal], () => void turn.end(false).catch(() => {}));
    return turn;
  }

  enter<T>(signal: AbortSignal | undefined, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.pass("enter", signal, work);
  }

  enterAlone<T>(signal: AbortSignal | undefined, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.pass("enterAlone", signal, work);
  }

  private async pass<T>(
    way: keyof Door,
    signal: AbortSignal | undefined,
    work: (scope: Scope) => Promise<T>,
  ): Promise<T> {
    const { runtime, inbound, lease } = this;
    lease.signal?.throwIfAborted();
    if (!this.ending) return work({ access: lease, signal: eitherSignal(lease.signal, signal) });
    // Hooks and listeners that run as the turn ends may use its session, so this must not wait for the end.
    return outsideDoor(runtime, inbound.address)[way](signal, work);
  }

  /** Does the host's work, if the turn needs any, and ends. */
  async run(work: (session: Session) => unknown): Promise<TurnResult> {
    const { waiter, signal } = this.lease;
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
    this.ending ??= finishAndWrapUp();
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
      for (const work of waiting) await lease.writeRegardless(work);
    } finally {
      await lease.endAndSettle(true);
    }
  }

  private benchFor(conversation: Conversation): Workbench {
    return benchAtRest(this.runtime, { access: this.lease, signal: this.inbound.options.signal }, conversation);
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
    if (survey && succeeded) await this.tidyUp(survey);
    return this.result();
  }

  private async sync(): Promise<void> {
    const { lease } = this;
    await lease.sync();
    if (!this.outcome) return;
    // A duplicate or a command may write nothing, yet it vouches for earlier writes, whose flush may have failed.
    const { log } = await lease.current(lease.signal);
    if (log) await this.runtime.storage.syncLog(log.name);
  }

  /** Measures the conversation, if the turn got an answer, and notes that on the row. */
  private async noteOnRow(synced: Promise<void>): Promise<Survey | undefined> {
    const { lease, tally } = this;
    const conversation = await lease.current(this.inbound.options.signal);
    if (!tally.lastAnswer) return undefined;
    const survey = surveyOf(this.benchFor(conversation), conversation);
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
  private async tidyUp(noted: Survey): Promise<void> {
    const { key, notices, signal } = this.lease;
    const { conversation, giveBack } = this.runtime.conversations.lend(key);
    const bench = benchAtRest(
      this.runtime,
      { access: { ...outsideAccess(conversation), notices }, signal },
      conversation,
    );
    try {
      // If a compaction landed while the disk worked, the old size would use up the new cycle's memory flush.
      const survey = conversation.view === noted.view ? noted : surveyOf(bench, conversation);
      const isFlushDue = isFlushNear(this.runtime, survey);
      const later = worksInBackground(this.runtime);
      if (isFlushDue && !later) await flushMemory(bench);
      await new RoomMaker(bench, "threshold", survey).compactRecent();
      // If a compaction has just been started, it runs the flush itself.
      if (isFlushDue && later) inBackground(bench, (on) => conversation.compaction.queue.run(() => flushMemory(on)));
      notices.unshift(...conversation.compaction.notices.splice(0));
    } finally {
      giveBack();
    }
  }

  private async result(): Promise<TurnResult> {
    const { key, notices } = this.lease;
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
