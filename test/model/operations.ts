import { type Call, type Operation, pick } from "./call.js";
import { GATEWAY } from "./gateway.js";
import { COMMON_WORD } from "./ledger.js";
import { REVISIONS } from "./revisions.js";
import { failingStep, newInput, noteSignal, redeliverable, step, toolRounds, turn } from "./turns.js";
import { keyOf, TARGETS } from "./world.js";

// What was picked a moment ago may have gone with its transcript.
const NO_ENTRY = /^INVALID_ARGUMENT: .* has no entry/;
const NO_CHECKPOINT = /^INVALID_ARGUMENT: .*(has no checkpoint|refers to is gone)/;

const pinName = ({ choice }: Call): string => `pin${choice % 2}`;

async function end({ world, ledger, sessions, target, key, signal }: Call, how: "reset" | "delete") {
  const move = ledger.move("end", key, { how });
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
  ...GATEWAY,
  ...REVISIONS,
  turn: { weight: 8, run: (call) => turn(call, step) },
  toolTurn: { weight: 6, run: (call) => turn(call, toolRounds) },
  failingTurn: { weight: 2, run: (call) => turn(call, failingStep) },
  heartbeat: {
    weight: 2,
    run: (call) => turn(call, step, { source: "heartbeat" }, newInput(call, { isEvent: true, speaker: undefined })),
  },
  redeliver: {
    weight: 3,
    async run(call) {
      const input = redeliverable(call);
      return input ? turn(call, step, {}, input) : false;
    },
  },
  beginAndEnd: {
    weight: 3,
    mayLapse: true,
    async run(call) {
      const { ledger, sessions, target, key, size, signal } = call;
      const input = ledger.write("message", key, size);
      noteSignal(call);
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
  reset: { weight: 3, run: (call) => end(call, "reset") },
  resetInsideTurn: {
    weight: 1,
    run: (call) => turn(call, (_, session) => end(call, "reset").then(() => step(call, session))),
  },
  delete: { weight: 1, run: (call) => end(call, "delete") },
  erase: {
    weight: 1,
    // It takes no signal, since one that is stopped leaves a conversation half there until it is repeated.
    async run({ ledger, sessions, target, key }) {
      const erasure = ledger.move("end", key, { how: "erase" });
      // The child goes too, if it is a fork of this one at the time.
      const ofChild = ledger.move("end", keyOf(TARGETS.child), { how: "erase" });
      const { keys } = await ledger.track(erasure, sessions.erase(target));
      ofChild.ended = ledger.now();
      return keys.length > 0;
    },
  },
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
  recall: {
    weight: 2,
    mayFail: /^INVALID_ARGUMENT: This conversation has no message/,
    // The id may be from any conversation, and from before any reset or retraction.
    async run(call) {
      const { world, ledger, session, key, signal } = call;
      for (const { id } of await session.messages({ signal })) world.messageIds.add(id);
      const id = pick([...world.messageIds].reverse(), call);
      if (!id) return false;
      const since = ledger.now();
      const { text } = await session.recall(id, { signal });
      return ledger.sightings.push({ where: "a search", key, since, text });
    },
  },
  restart: {
    weight: 1,
    run({ world, sessions }) {
      const index = world.managers.indexOf(sessions);
      world.managers[index] = world.newManager(index);
      world.closed.add(sessions);
      return sessions.close();
    },
  },
} satisfies Record<string, Operation>;
