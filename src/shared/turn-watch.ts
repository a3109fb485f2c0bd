/** How the host's function ended. */
export type WorkOutcome = { value: unknown } | { error: unknown };

/** What a turn and the adapter that runs in it know of each other. */
export interface TurnWatch {
  /** The turn came with a message of its own. */
  readonly hasInput: boolean;
  hasStepped: boolean;
  /** Messages that arrive stay out of the turn's steps, since no guardrail would see them. */
  holdsInbox: boolean;
  /** Opens the request again that this retracted answer had settled. */
  reopen(answerId: string): Promise<unknown>;
  /** Puts a copy of a stored user message into the inbox, from where it goes behind the turn's answer. */
  defer(message: object, needsAnswer: boolean): Promise<unknown>;
}

const WATCH = Symbol("turn watch");

export function setWatch(session: object, watch: TurnWatch): void {
  Object.defineProperty(session, WATCH, { value: watch });
}

/** Only a turn's session has one. */
export const watchOf = (session: object): TurnWatch | undefined => Reflect.get(session, WATCH);

export function holdInbox(session: object, holds: boolean): void {
  const watch = watchOf(session);
  if (watch) watch.holdsInbox = holds;
}

/**
 * Called before a turn ends, for frameworks that do not tell an adapter how a run has ended. These are functions
 * without state. They cannot ride on the session, since a hook may end a run before the adapter has been given that.
 */
export const workListeners = new Set<(session: object, outcome: WorkOutcome) => Promise<void>>();

export async function tellListeners(session: object, outcome: WorkOutcome): Promise<void> {
  for (const listener of workListeners) await listener(session, outcome);
}
