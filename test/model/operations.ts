import type { Session, SessionManager, Target, TurnOptions } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { COMMON_WORD, type Written } from "./ledger.js";
import { keyOf, TARGETS, ticks, type World } from "./world.js";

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
}

export interface Operation {
  weight: number;
  /** Gives `false` if there was nothing for it to work on. */
  run(call: Call): Promise<unknown>;
  /** The coded errors that it may end with, matched against `CODE: message`. */
  mayFail?: RegExp;
}

const MODEL_DOWN = new Error("The model is down.");
const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object" } }];
// What was picked a moment ago may have gone with its transcript.
const NO_ENTRY = /^INVALID_ARGUMENT: .* has no entry/;
const NO_CHECKPOINT = /^INVALID_ARGUMENT: .*(has no checkpoint|refers to is gone)/;

const pick = <T>(values: readonly T[], { choice }: Call): T | undefined => values[choice % values.length];
const pinName = ({ choice }: Call): string => `pin${choice % 2}`;

/** One model call. */
async function step({ world, ledger, key, size, choice }: Call, session: Session, callId?: string): Promise<void> {
  const answer = ledger.write("message", key, size);
  const model = world.provider("a request", key, async () => {
    await ticks(choice % 20);
    return callId ? toolCallAnswer(answer.text, toolCall("read", {}, callId)) : textAnswer(answer.text);
  });
  await ledger.track(answer, session.step(model, { system: "Be brief.", tools: TOOLS }));
}

async function toolRounds(call: Call, session: Session): Promise<void> {
  const { ledger, key, size, choice } = call;
  for (let round = 0; round <= choice % 3; round++) {
    const toolCallId = `call_${ledger.now()}`;
    await step(call, session, toolCallId);
    await ticks(choice % 30);
    const result = ledger.write("message", key, size);
    await ledger.track(result, session.append({ role: "toolResult", toolCallId, content: result.text }));
  }
  await step(call, session);
}

async function failingStep({ world, key }: Call, session: Session): Promise<void> {
  const model = world.provider("a request", key, [MODEL_DOWN]);
  await session.step(model);
}

const newInput = ({ ledger, key, size }: Call): Written => ledger.write("message", key, size, { deliveries: [] });

/** A turn whose input has its label for a `messageId`. */
async function turn(call: Call, work: typeof toolRounds, options: TurnOptions = {}, input = newInput(call)) {
  const { world, ledger, sessions, target, signal } = call;
  const delivery = ledger.span();
  input.deliveries?.push(delivery);
  const run = (session: Session) => {
    ledger.acknowledge(input);
    return work(call, session);
  };
  const running = sessions.turn(target, input.text, run, { messageId: input.label, signal, ...options });
  try {
    const { kind } = await ledger.track(input, ledger.track(delivery, running));
    if (kind === "duplicate") world.count("duplicate");
  } catch (error) {
    if (error !== MODEL_DOWN) throw error;
  }
}

async function end({ world, ledger, sessions, target, key, signal }: Call, how: "reset" | "delete") {
  const move = ledger.move("end", key);
  const outcome = await ledger.track(move, sessions[how](target, { signal }));
  if (outcome !== "deferred") return outcome === "done";
  move.ended = Infinity;
  world.deferred.push(move);
  world.count("deferred end");
  return true;
}

async function branch(call: Call, summary: boolean) {
  const { ledger, session, key, signal } = call;
  const entry = pick([...(await session.history({ signal })), null], call);
  await ledger.track(ledger.move("rewind", key), session.branch(entry?.id ?? null, { summary, signal }));
}

export const OPERATIONS = {
  turn: { weight: 8, run: (call) => turn(call, step) },
  toolTurn: { weight: 6, run: (call) => turn(call, toolRounds) },
  failingTurn: { weight: 2, run: (call) => turn(call, failingStep) },
  heartbeat: { weight: 2, run: (call) => turn(call, step, { source: "heartbeat" }) },
  redeliver: {
    weight: 3,
    async run(call) {
      const inputs = [...call.ledger.written.values()].filter(({ key, deliveries }) => key === call.key && deliveries);
      const input = pick(inputs.slice(-4), call);
      return input ? turn(call, step, {}, input) : false;
    },
  },
  beginAndEnd: {
    weight: 3,
    async run(call) {
      const { ledger, sessions, target, key, size, signal } = call;
      const input = ledger.write("message", key, size);
      const open = await ledger.track(input, sessions.begin(target, input.text, { signal }));
      await toolRounds(call, open.session).catch(async (error) => {
        await open.end({ failed: true });
        throw error;
      });
      await open.end();
    },
  },
  append: {
    weight: 4,
    run({ ledger, session, key, size, signal }) {
      const message = ledger.write("message", key, size, { isInterjection: true });
      return ledger.track(message, session.append({ role: "user", content: message.text }, { signal }));
    },
  },
  pin: {
    weight: 2,
    run(call) {
      const { ledger, session, key, signal } = call;
      const pin = ledger.write("pin", key, 5, { pinName: pinName(call) });
      return ledger.track(pin, session.pin(pin.text, { name: pin.pinName, signal }));
    },
  },
  unpin: {
    weight: 2,
    run(call) {
      const { ledger, session, key, signal } = call;
      const move = ledger.move("unpin", key, { pinName: pinName(call) });
      return ledger.track(move, session.unpin(pinName(call), { signal }));
    },
  },
  notify: {
    weight: 2,
    run({ ledger, session, key, signal }) {
      const notice = ledger.write("notice", key, 5);
      return ledger.track(notice, session.notify(notice.text, { signal }));
    },
  },
  update: {
    weight: 2,
    run({ ledger, session, key, signal }) {
      const mark = ledger.write("mark", key, 1);
      const updating = session.update((row) => ({ marks: `${row.marks ?? ""}${mark.text}` }), { signal });
      return ledger.track(mark, updating);
    },
  },
  compact: {
    weight: 3,
    mayFail: /^COMPACTION_FAILED/,
    run: ({ session, choice, signal }) => session.compact({ keepRecent: choice % 2 === 1, signal }),
  },
  branch: { weight: 1, mayFail: NO_ENTRY, run: (call) => branch(call, false) },
  branchWithSummary: {
    weight: 1,
    mayFail: new RegExp(`${NO_ENTRY.source}|^COMPACTION_FAILED`),
    run: (call) => branch(call, true),
  },
  restore: {
    weight: 2,
    mayFail: NO_CHECKPOINT,
    async run(call) {
      const { ledger, session, key, signal } = call;
      const checkpoint = pick(await session.checkpoints({ signal }), call);
      if (!checkpoint) return false;
      return ledger.track(ledger.move("rewind", key), session.restore(checkpoint.checkpointId, { signal }));
    },
  },
  fork: {
    weight: 2,
    mayFail: new RegExp(`${NO_CHECKPOINT.source}|^INVALID_ARGUMENT: .* has a conversation already`),
    async run(call) {
      const { ledger, session, target, key, signal } = call;
      if (target === TARGETS.child) return false;
      const checkpoint = pick([undefined, ...(await session.checkpoints({ signal }))], call)?.checkpointId;
      const move = ledger.move("fork", keyOf(TARGETS.child), { from: key });
      return ledger.track(move, session.fork(TARGETS.child, { checkpoint, signal }));
    },
  },
  reset: { weight: 2, run: (call) => end(call, "reset") },
  resetInsideTurn: {
    weight: 1,
    run: (call) => turn(call, (_, session) => end(call, "reset").then(() => step(call, session))),
  },
  delete: { weight: 1, run: (call) => end(call, "delete") },
  cleanup: {
    weight: 1,
    // It takes no signal, since a pass that is stopped does not say what it removed.
    async run({ world, sessions }) {
      world.clock.advance(2 * 3_600_000);
      world.noteRemovals(await sessions.cleanup());
    },
  },
  search: {
    weight: 3,
    async run({ ledger, session, key, signal }) {
      const since = ledger.now();
      const hits = await session.search(COMMON_WORD, { limit: 50, signal });
      ledger.sightings.push({ where: "a search", key, since, text: hits.map(({ excerpt }) => excerpt).join("\n") });
      return hits.length > 0;
    },
  },
  restart: {
    weight: 1,
    run({ world, sessions }) {
      world.managers[world.managers.indexOf(sessions)] = world.newManager();
      world.closed.add(sessions);
      return sessions.close();
    },
  },
} satisfies Record<string, Operation>;
