import type { DeliveryContext } from "../../store/session-entry.js";
import type { MessageInput } from "../../transcript/accept-message.js";
import type { Abortable, Session } from "./session.js";

export interface TurnOptions extends Abortable {
  /** Who is speaking. Only a `user` turn counts as activity or changes where replies go. The default is `user`, or `cron` for a cron job. */
  source?: "user" | "heartbeat" | "cron" | "exec";
  /** The channel's id for this message. One that comes again is stored once, and is a duplicate once answered. */
  messageId?: string;
  /** For the first send of an operator's UI after it reconnects: if this is the current session, it is kept though expired. */
  resumeSessionId?: string;
}

export interface TurnResult {
  kind: "reply" | "silent" | "empty" | "command" | "duplicate";
  /** The text of this turn's last answer, or the reply to a command. */
  text: string;
  /** Whether to send `text`: there is some, and the send policy allows it. */
  deliver: boolean;
  sessionId: string;
  key: string;
  /** Where to send it: where this turn's message came from or, for a system event, where the last real one did. */
  route?: DeliveryContext;
  /** The `notice` events of this turn, if there were any. */
  notices?: string[];
}

/** A turn that has begun and holds its key until `end` is called. */
export interface OpenTurn {
  session: Session;
  /** The message needs no model call, because it is a duplicate or a command. Go straight to `end`. */
  handled: boolean;
  /** Makes the turn durable, unlocks, and rethrows any write that failed. Calling it again gives the same outcome.
   * Say if the work `failed`, which a cron job's record then shows. */
  end(outcome?: { failed?: boolean }): Promise<TurnResult>;
}

export type TurnInput = string | MessageInput;
