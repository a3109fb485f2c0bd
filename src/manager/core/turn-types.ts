import type { DeliveryContext } from "../../store/session-entry.js";
import type { MessageInput } from "../../transcript/accept-message.js";
import type { Abortable, Session } from "./session.js";

/** The options of `sessions.turn` and `sessions.begin`. */
export interface TurnOptions extends Abortable {
  /** Who is speaking. Only a `user` turn counts as activity or changes where replies go. The default is `user`, or `cron` for a cron job. */
  source?: "user" | "heartbeat" | "cron" | "exec";
  /** The channel's id for this message. One that comes again is stored once, and is a duplicate once answered. */
  messageId?: string;
  /** For the first send of an operator's UI after it reconnects: if this is the current session, it is kept though expired. */
  resumeSessionId?: string;
  /** Goes back to just before this message, named by its entry id or `messageId`. With input that is an edit; without, a fresh answer. */
  replace?: string;
  /**
   * Delivers an answer once it is durable, at least once. It runs under the turn's lock. If it throws, so does the turn, and
   * the conversation is waiting until a later turn's `send` has taken that answer.
   */
  send?(result: TurnResult): unknown;
}

/** The options of `sessions.receive`. */
export interface ReceiveOptions extends Abortable, Pick<TurnOptions, "messageId"> {
  /** `false` marks talk that needs no reply. */
  answer?: boolean;
}

/** Whether `sessions.receive` stored the message or had it already. */
export interface ReceiveResult {
  kind: "stored" | "duplicate";
  key: string;
  /** The id of the message's entry, unless it is a duplicate. */
  id?: string;
}

/** How a turn ended. Send `text` to the user if `deliver` is true. */
export interface TurnResult {
  kind: "reply" | "silent" | "empty" | "command" | "duplicate" | "idle";
  /** The text of this turn's last answer, the reply to a command, or the stored answer to a duplicate. */
  text: string;
  /** Whether to send `text`: there is some, and the send policy allows it. */
  deliver: boolean;
  sessionId: string;
  key: string;
  /** Where to send it: where this turn's message came from or, for a system event, where the last real one did. */
  route?: DeliveryContext;
  /** The ids of the messages that this turn stored, in order. */
  entryIds: string[];
  /** The answer did not reach its end: it hit the output limit, or its stream broke off. */
  cutShort?: boolean;
  /** This turn's `notice` events, and replies to received commands that no `send` took. */
  notices?: string[];
}

/** A turn that has begun and holds its key until `end` is called. */
export interface OpenTurn {
  session: Session;
  /** No model call is needed: the message is a duplicate or a command, or nothing waits. Go straight to `end`. */
  handled: boolean;
  /** Makes the turn durable, unlocks, and rethrows any write that failed. Calling it again gives the same outcome.
   * Say if the work `failed`, which a cron job's record then shows, or give its `error`, which an adapter can read too. */
  end(outcome?: { failed?: boolean; error?: unknown }): Promise<TurnResult>;
}

/** Text or a user message. `null` goes on with whatever is waiting. */
export type TurnInput = string | Extract<MessageInput, { role: "user" }> | null;
