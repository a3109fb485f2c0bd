import { judgeReply } from "../../context/silence.js";
import { routeFields } from "../../routing/route-fields.js";
import { eitherSignal, onAbort } from "../../shared/abort.js";
import { flushMemoryIfNear } from "../compact/memory-flush.js";
import { RoomMaker } from "../request/make-room.js";
import { surveyOf, takeSurvey, type Workbench } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import { benchAtRest } from "../session/bench-at-rest.js";
import { type Door, outsideDoor } from "../session/door.js";
import type { Session } from "../session/session.js";
import { SessionHandle } from "../session/session-handle.js";
import type { Conversation } from "../state/conversation.js";
import type { Conversations } from "../state/conversations.js";
import { Lease } from "../state/lease.js";
import { admit, type Inbound, type Outcome } from "./admit.js";
import { TurnTally } from "./turn-tally.js";
import type { TurnResult } from "./turn-types.js";

/** One turn, from its place in the queue to its result. */
export class Turn {
  readonly session: Session;
  readonly lease: Lease;
  /** Set when the turn is settled without the model. */
  outcome: Outcome | undefined;
  private readonly tally = new TurnTally();
  private ending: Promise<TurnResult> | undefined;
  private stopListening = (): void => {};

  private constructor(
    private readonly runtime: Runtime,
    conversations: Conversations,
    private readonly inbound: Inbound,
    key: string,
  ) {
    const { signal: turnSignal } = inbound.options;
    this.lease = new Lease(runtime, conversations, key, turnSignal);
    this.lease.onWritten = (entries) => this.tally.add(entries);
    const outside = outsideDoor(runtime, conversations, inbound.address);
    const whileOpen =
      (way: keyof Door): Door["enter"] =>
      async (signal, work) => {
        turnSignal?.throwIfAborted();
        if (!this.ending) return work({ access: this.lease, signal: eitherSignal(turnSignal, signal) });
        // Hooks and listeners that run as the turn ends may use its session, so this must not wait for the end.
        return outside[way](signal, work);
      };
    this.session = new SessionHandle(runtime, conversations, key, {
      enter: whileOpen("enter"),
      enterAlone: whileOpen("enterAlone"),
    });
  }

  static async begin(runtime: Runtime, conversations: Conversations, inbound: Inbound): Promise<Turn> {
    const { signal } = inbound.options;
    signal?.throwIfAborted();
    const loan = await conversations.borrow(inbound.address, signal);
    const turn = new Turn(runtime, conversations, inbound, loan.conversation.key);
    const { lease } = turn;
    try {
      const bench = turn.benchFor(await lease.begin(loan));
      turn.outcome = await lease.waiter.run(() => admit(bench, inbound));
    } catch (error) {
      await lease.end();
      throw error;
    }
    turn.stopListening = onAbort([signal], () => void turn.end(false).catch(() => {}));
    return turn;
  }

  /** A turn whose work failed is made durable too, but is not worth a compaction. */
  end(succeeded: boolean): Promise<TurnResult> {
    const { lease } = this;
    this.ending ??= lease.waiter.run(() => this.finish(succeeded)).finally(() => lease.end());
    return this.ending;
  }

  private benchFor(conversation: Conversation): Workbench {
    return benchAtRest(this.runtime, { access: this.lease, signal: this.inbound.options.signal }, conversation);
  }

  private async finish(succeeded: boolean): Promise<TurnResult> {
    const { lease, tally } = this;
    this.stopListening();
    await lease.settle();
    if (lease.failure) throw lease.failure;
    await lease.sync();
    const conversation = await lease.current(this.inbound.options.signal);
    if (tally.lastAnswer) {
      const bench = this.benchFor(conversation);
      const survey = surveyOf(bench, conversation);
      await conversation.noteOnRow(() => tally.rowFields(survey));
      if (succeeded) await flushMemoryIfNear(bench);
      if (succeeded && survey.tokens > survey.budget.threshold)
        await new RoomMaker(bench, "threshold", await takeSurvey(bench)).compactRecent();
    }
    return this.result();
  }

  private async result(): Promise<TurnResult> {
    const { key, notices } = this.lease;
    const {
      address,
      options: { source = "user" },
    } = this.inbound;
    const row = await this.runtime.storage.getRow(key);
    const route = routeFields(address).deliveryContext ?? row?.deliveryContext;
    const { kind, text } = this.outcome ?? judgeReply(this.tally.text, { background: source !== "user" });
    return {
      kind,
      text,
      deliver: kind === "reply" || kind === "command",
      sessionId: row?.sessionId ?? "",
      key,
      ...(route && { route: { ...route } }),
      ...(notices.length > 0 && { notices }),
    };
  }
}
