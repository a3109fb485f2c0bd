import { sendPolicyFor } from "../../routing/send-policy.js";
import { abortable } from "../../shared/abort.js";
import { messageOf } from "../../shared/error.js";
import { pendingOf, withoutUnsent } from "../../store/pending.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { Task } from "../core/task.js";
import type { TurnOptions, TurnResult } from "../core/turn-types.js";

export type Send = NonNullable<TurnOptions["send"]>;

/** How sending the row's unsent answers went. */
export interface Delivery {
  lastSent?: TurnResult;
  /** One for each answer that is still unsent. */
  errors: unknown[];
}

/** Sends them oldest first. One that fails stays on the row, and does not hold up those after it. */
export async function sendAll(task: Task, row: SessionEntry | undefined, send: Send): Promise<Delivery> {
  const {
    runtime,
    handle: { key, conversation },
    signal,
  } = task;
  const delivery: Delivery = { errors: [] };
  for (const { id, ...answer } of pendingOf(row).unsent) {
    try {
      const result = { ...answer, key, deliver: true };
      // A conversation may have been muted since.
      if (
        sendPolicyFor(runtime.config.session.sendPolicy, key, { ...row, deliveryContext: answer.route }) === "allow"
      ) {
        await abortable(Promise.resolve(send(result)), signal);
        delivery.lastSent = result;
      }
      await conversation.noteOnRow((current) => withoutUnsent(current, [id]));
    } catch (error) {
      signal?.throwIfAborted();
      delivery.errors.push(error);
      runtime.logger.warn?.(
        `An answer in ${key} could not be sent, and is kept for the next turn: ${messageOf(error)}`,
      );
    }
  }
  return delivery;
}
