import type { Route, Session, SessionManager } from "threadkeep";
import type { Channel } from "./channel.js";

export interface GatewayOptions {
  sessions: SessionManager;
  channel: Channel;
  /** The host's own loop of model calls and tools. */
  agent(session: Session): Promise<void>;
  /** The chats in which the bot may speak unasked. */
  heartbeatChats: Route[];
  pace: {
    /** How long a message waits for the rest of its burst. */
    burstMs: number;
    /** How often to look for conversations that wait. */
    pickUpMs: number;
    heartbeatMs: number;
  };
  /** Ends the listening and the timers. Running turns go on, and `sessions.close()` waits for them. */
  signal: AbortSignal;
  log(error: unknown): void;
}
