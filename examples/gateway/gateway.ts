import { setTimeout as sleep } from "node:timers/promises";
import type { Target, TurnInput, TurnOptions, TurnResult } from "threadkeep";
import type { GatewayOptions } from "./options.js";

/** Connects a channel to an agent, until `signal` aborts. */
export function startGateway({ sessions, channel, agent, heartbeatChats, pace, signal, log }: GatewayOptions): void {
  const report = (error: unknown): void => {
    if (!signal.aborted && (error as { code?: string }).code !== "TURN_ABORTED") log(error);
  };
  const send = ({ route, text }: TurnResult): Promise<void> => channel.send(route?.to, text);
  const turn = (target: Target, input: TurnInput = null, source?: TurnOptions["source"]): Promise<unknown> =>
    sessions.turn(target, input, agent, { send, source }).catch(report);
  const repeat = async (ms: number, job: () => Promise<unknown>): Promise<void> => {
    while (!signal.aborted) await Promise.all([job().catch(report), sleep(ms, null, { signal }).catch(report)]);
  };

  // The channel takes a message as acknowledged when this resolves, and by then it is stored.
  channel.listen(signal, async ({ id, route, text, isForBot }) => {
    if (isForBot && text === "/stop") return void (await sessions.abort(route));
    await sessions.receive(route, text, { messageId: id, answer: isForBot });
    // The first of a burst's turns answers all of it. The others find nothing waiting, and call no model.
    if (isForBot) sleep(pace.burstMs, null, { signal }).then(() => turn(route), report);
  });

  // Picks up what a crash, a failed model call or a failed send has left: now, and then periodically.
  void repeat(pace.pickUpMs, async () => {
    for (const { key } of await sessions.list({ waiting: true })) void turn({ key });
  });

  for (const chat of heartbeatChats)
    void repeat(pace.heartbeatMs, () => turn(chat, "Heartbeat. If nothing is due, answer NO_REPLY.", "heartbeat"));
}
