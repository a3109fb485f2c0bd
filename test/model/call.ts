import type { Session, SessionManager, Target } from "threadkeep";
import type { World } from "./world.js";

/** What an operation is given. All its choices come from `size` and `choice`, so that a failure can be shrunk. */
export interface Call {
  world: World;
  ledger: World["ledger"];
  sessions: SessionManager;
  session: Session;
  target: Target;
  key: string;
  signal: AbortSignal | undefined;
  /** Tokens for each message. */
  size: number;
  choice: number;
  /** Who writes, in a group. */
  speaker?: string;
  /** The options of the turn that this is part of. */
  turn?: TurnOptions;
}

export interface Operation {
  weight: number;
  /** Gives `false` if there was nothing for it to work on. */
  run(call: Call): Promise<unknown>;
  /** The coded errors that it may end with, matched against `CODE: message`. */
  mayFail?: RegExp;
  /** It holds a `begin`, which the impatient manager may take away. */
  mayLapse?: boolean;
}

export const pick = <T>(values: readonly T[], { choice }: Call): T | undefined => values[choice % values.length];
