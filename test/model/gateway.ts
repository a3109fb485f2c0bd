import { type Call, type Operation, pick } from "./call.js";
import type { Written } from "./ledger.js";
import { failingStep, newInput, redeliverable, sender, step, toolRounds, turn } from "./turns.js";

const channel = (call: Call) =>
  sender(call, pick(["quick", "slow", "failing", "failing", "quick"] as const, call) ?? "quick");

async function receive({ ledger, sessions, target, signal }: Call, input: Written, answer: boolean): Promise<void> {
  const delivery = ledger.span();
  input.deliveries?.push(delivery);
  input.isReceived = true;
  const receiving = sessions.receive(target, input.text, { messageId: input.label, answer, signal });
  const { kind } = await ledger.track(input, ledger.track(delivery, receiving));
  if (answer && kind === "stored") input.due = "answer";
}

/** What a messaging gateway does. */
export const GATEWAY = {
  receive: { weight: 8, run: (call) => receive(call, newInput(call), true) },
  overhear: { weight: 3, run: (call) => receive(call, newInput(call), false) },
  receiveAgain: {
    weight: 2,
    async run(call) {
      const input = redeliverable(call);
      return input ? receive(call, input, true) : false;
    },
  },
  receiveCommand: {
    weight: 2,
    async run(call) {
      const { world, ledger, sessions, target, key } = call;
      const command = pick(["/status", "/compact", "/new"], call) ?? "";
      const receiving = sessions.receive(target, command);
      if (command === "/new") world.postponed.push(ledger.move("end", key, { how: "reset" }));
      await receiving;
    },
  },
  resume: { weight: 3, run: (call) => turn(call, call.size > 150 ? step : toolRounds, {}, null) },
  failingResume: { weight: 1, run: (call) => turn(call, failingStep, {}, null) },
  resumeAndSend: { weight: 3, run: (call) => turn(call, step, { send: channel(call) }, null) },
  turnAndSend: { weight: 4, run: (call) => turn(call, call.size > 150 ? step : toolRounds, { send: channel(call) }) },
  abort: {
    weight: 3,
    async run({ world, ledger, sessions, target, key }) {
      const move = ledger.move("stop", key, { how: "abort" });
      // A turn in another manager stops only when it next looks at the row.
      world.deferred.push(move);
      const wasRunning = await sessions.abort(target);
      if (!wasRunning) ledger.moves.splice(ledger.moves.indexOf(move), 1);
      return wasRunning;
    },
  },
  listWaiting: {
    weight: 2,
    run: async ({ sessions, signal }) => (await sessions.list({ waiting: true, signal })).length > 0,
  },
  abandon: {
    weight: 2,
    mayLapse: true,
    async run(call) {
      const { world, ledger, sessions, target, key, choice } = call;
      const input = newInput(call, { deliveries: undefined });
      const options = choice % 4 < 2 ? { send: sender(call, "quick") } : {};
      const { session } = await ledger.track(input, sessions.begin(target, input.text, options));
      if (choice % 3 > 0)
        await step({ ...call, turn: options }, session, choice % 3 > 1 ? `call_${ledger.now()}` : undefined);
      // Whoever gets the lock knows that the hold has lapsed.
      const lock = await world.connect().lock(key, { acquireTimeoutMs: 60_000, staleMs: 60_000 });
      await lock.release();
    },
  },
} satisfies Record<string, Operation>;
