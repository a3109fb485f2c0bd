import { answeredIds } from "../../context/redelivery.js";
import { routeFields } from "../../routing/route-fields.js";
import type { Address } from "../../routing/target.js";
import { eitherSignal, onAbort } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import type { DeliveryContext } from "../../store/session-entry.js";
import { checkMessage, type MessageInput } from "../../transcript/accept-message.js";
import { blocksOf, isText } from "../../transcript/message.js";
import { RoomMaker } from "../request/make-room.js";
import { surveyOf, type Workbench } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import { messageDrafts } from "../session/drafts.js";
import { enterFromOutside } from "../session/open-session.js";
import type { Abortable, Session } from "../session/session.js";
import { type Enter, SessionHandle } from "../session/session-handle.js";
import type { Conversation } from "../state/conversation.js";
import type { Conversations } from "../state/conversations.js";
import { Lease } from "./lease.js";
import { TurnTally } from "./turn-tally.js";

export interface TurnOptions extends Abortable {
  /** Who is speaking. Only a `user` turn counts as activity or changes where replies go. The default is `user`. */
  source?: "user" | "heartbeat" | "cron" | "exec";
  /** The channel's id for this message. One that comes again is stored once, and is a duplicate once answered. */
  messageId?: string;
}

export interface TurnResult {
  kind: "reply" | "silent" | "empty" | "command" | "duplicate";
  /** The text of this turn's last answer. */
  text: string;
  /** Whether to send `text`. */
  deliver: boolean;
  sessionId: string;
  key: string;
  /** Where to send it: where this turn's message came from or, for a system event, where the last real one did. */
  route?: DeliveryContext;
}

/** A turn that has begun and holds its key until `end` is called. */
export interface OpenTurn {
  session: Session;
  /** The message needs no model call, because it is a duplicate. Go straight to `end`. */
  handled: boolean;
  /** Makes the turn durable, unlocks, and rethrows any write that failed. Calling it again gives the same outcome. */
  end(): Promise<TurnResult>;
}

export type TurnInput = string | MessageInput;

/** One turn, from its place in the queue to its result. */
export class Turn {
  readonly session: Session;
  readonly lease: Lease;
  /** Set when the turn is settled without the model. */
  outcome: Pick<TurnResult, "kind" | "text"> | undefined;
  private readonly tally = new TurnTally();
  private route: DeliveryContext | undefined;
  private sessionId = "";
  private ending: Promise<TurnResult> | undefined;
  private stopListening = (): void => {};

  private constructor(
    private readonly runtime: Runtime,
    conversations: Conversations,
    private readonly address: Address,
    key: string,
    private readonly options: TurnOptions,
  ) {
    this.lease = new Lease(runtime, conversations, key, options.signal);
    this.lease.onWritten = (entries) => this.tally.add(entries);
    const outside = enterFromOutside(conversations, address);
    const enter: Enter = async (signal, work) => {
      options.signal?.throwIfAborted();
      if (!this.ending) return work({ access: this.lease, signal: eitherSignal(options.signal, signal) });
      await this.ending.catch(() => {});
      return outside(signal, work);
    };
    this.session = new SessionHandle(runtime, key, enter);
  }

  static async begin(
    runtime: Runtime,
    conversations: Conversations,
    address: Address,
    input: TurnInput,
    options: TurnOptions,
  ): Promise<Turn> {
    const message = inputMessage(input, options);
    options.signal?.throwIfAborted();
    const loan = await conversations.borrow(address, options.signal);
    const turn = new Turn(runtime, conversations, address, loan.conversation.key, options);
    try {
      await turn.admit(await turn.lease.begin(loan), message);
    } catch (error) {
      await turn.lease.end();
      throw error;
    }
    turn.stopListening = onAbort([options.signal], () => void turn.end(false).catch(() => {}));
    return turn;
  }

  /** A turn whose work failed is made durable too, but is not worth a compaction. */
  end(succeeded: boolean): Promise<TurnResult> {
    this.ending ??= this.finish(succeeded).finally(() => this.lease.end());
    return this.ending;
  }

  private async admit(conversation: Conversation, message: MessageInput): Promise<void> {
    const { source = "user", messageId, signal } = this.options;
    const { view } = conversation;
    const answered = messageId === undefined ? undefined : answeredIds(view.carried, view.items).get(messageId);
    const inbound = routeFields(this.address);
    if (answered) this.outcome = { kind: "duplicate", text: "" };
    else {
      const drafts = answered === undefined ? messageDrafts(this.runtime, conversation, [message]) : [];
      await this.lease.append(() => drafts.map((draft) => ({ ...draft, threadkeep: { startsTurn: true } })), signal);
      if (source === "user")
        await conversation.noteOnRow(() => ({ ...inbound, lastInteractionAt: this.runtime.now() }));
    }
    this.route = inbound.deliveryContext ?? (await this.runtime.storage.getRow(conversation.key))?.deliveryContext;
    this.sessionId = conversation.row?.sessionId ?? "";
  }

  private async finish(succeeded: boolean): Promise<TurnResult> {
    const { runtime, lease, tally } = this;
    const { signal } = this.options;
    this.stopListening();
    await lease.settle();
    if (lease.failure) throw lease.failure;
    await lease.sync();
    const conversation = await lease.current(signal);
    const bench: Workbench = { runtime, access: lease, model: runtime.models.find(conversation.lastModel), signal };
    if (tally.lastAnswer) {
      const survey = surveyOf(bench, conversation);
      await conversation.noteOnRow(() => tally.rowFields(survey));
      if (succeeded && survey.tokens > survey.budget.threshold)
        await new RoomMaker(bench, "threshold", survey).compactRecent();
    }
    const { kind, text } = this.outcome ?? tally.outcome;
    const { key } = conversation;
    return {
      kind,
      text,
      deliver: kind === "reply",
      sessionId: this.sessionId,
      key,
      ...(this.route && { route: { ...this.route } }),
    };
  }
}

function inputMessage(input: TurnInput, { source = "user", messageId }: TurnOptions): MessageInput {
  const message = checkMessage(typeof input === "string" ? { role: "user", content: input } : input);
  if (message.role !== "user") {
    throw new ThreadkeepError(
      "INVALID_MESSAGE",
      `A turn starts with text or a user message, not with the role ${message.role}.`,
    );
  }
  if (blocksOf(message).every((block) => isText(block) && block.text.trim() === "")) {
    throw new ThreadkeepError("INVALID_MESSAGE", "The message is blank. A turn needs some text or an attachment.");
  }
  return {
    ...(source !== "user" && { provenance: { kind: "internal_system", sourceTool: source } }),
    ...message,
    ...(messageId !== undefined && { idempotencyKey: messageId }),
  };
}
