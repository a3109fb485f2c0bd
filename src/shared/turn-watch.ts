/** How the host's function ended. */
export type WorkOutcome = { value: unknown } | { error: unknown };

/** What a turn and the adapter that runs in it know of each other. */
export interface TurnWatch {
  /** The turn came with a message of its own. */
  readonly hasInput: boolean;
  hasStepped: boolean;
  /** Messages that arrive stay out of the turn's steps, since no guardrail would see them. */
  holdsInbox: boolean;
}

/** By the turn's session. */
export const turnWatches = new WeakMap<object, TurnWatch>();

/** Called before a turn ends, for frameworks that do not tell an adapter how a run has ended. */
export const workListeners = new Set<(session: object, outcome: WorkOutcome) => Promise<void>>();

export function holdInbox(session: object, holds: boolean): void {
  const watch = turnWatches.get(session);
  if (watch) watch.holdsInbox = holds;
}

export async function tellListeners(session: object, outcome: WorkOutcome): Promise<void> {
  for (const listener of workListeners) await listener(session, outcome);
}
