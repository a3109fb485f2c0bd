import type { ConfigInput, Target, TurnOptions } from "threadkeep";
import { type HarnessOptions, harness, textIn } from "./harness.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

/** A manager whose clock starts at noon UTC, with short ways to talk to any target. */
export function lifecycle(session: ConfigInput["session"] = {}, options: HarnessOptions = {}) {
  const kit = harness({ ...options, config: { session, ...options.config } });
  const send = (target: Target, text = "Hello", turnOptions?: TurnOptions) =>
    kit.sessions.turn(target, text, (turn) => turn.step(kit.provider), turnOptions);
  return {
    ...kit,
    send,
    contextOf: async (target: Target) => textIn(await kit.sessions.open(target).context()),
    rowOf: async (target: Target) => (await kit.sessions.open(target).status()).row,
    /** Whether a message that follows another after this long gets a new session. */
    async resetsAfter(target: Target, milliseconds: number) {
      const { sessionId } = await send(target);
      kit.clock.advance(milliseconds);
      return (await send(target)).sessionId !== sessionId;
    },
  };
}
