import { isDeepStrictEqual } from "node:util";
import { checkInvariants } from "./invariants.js";
import type { Ledger, Written } from "./ledger.js";
import { sender, step } from "./turns.js";
import { TARGETS, type World } from "./world.js";

const MOST_ROUNDS = 10;

function isOwed(ledger: Ledger, written: Written): boolean {
  if (!written.due || ledger.mayBeRetracted(written)) return false;
  const moves = ledger.movesAfter(written, "stop", "end", "rewind");
  if (written.due === "send")
    return !written.isSent && !moves.some(({ kind, how }) => kind === "stop" || (kind === "end" && how !== "reset"));
  // A replacement takes only the message that it names.
  return !written.isAnswered && !moves.some(({ how, label }) => how !== "replace" || label === written.label);
}

/** Does what a gateway does at start-up, after which nothing may be left to do. */
export async function drain(world: World): Promise<void> {
  const { ledger } = world;
  const [sessions] = world.managers;
  for (let round = 0; ; round++) {
    const keys = (await sessions.list({ waiting: true })).map(({ key }) => key);
    if (keys.length === 0) break;
    if (round === MOST_ROUNDS) throw new Error(`draining ends: ${keys} is still waiting`);
    for (const key of keys) {
      const target = { key };
      const turn = { send: sender({ world, ledger }, "quick") };
      const call = { world, ledger, sessions, target, key, signal: undefined, size: 5, choice: 0, turn };
      await sessions.turn(target, null, (session) => step({ ...call, session }, session), turn);
      world.count("drained");
    }
    // A key that is being summarised is not listed.
    await world.rest();
  }
  for (const reset of world.postponed.splice(0)) reset.ended = ledger.now();
  for (const written of ledger.written.values())
    if (isOwed(ledger, written)) ledger.faults.push(`${written.label} in ${written.key} never got its ${written.due}`);
  await checkInvariants(world);
}

/** Visits other versions of messages, each of which must list the same ones. It moves the conversations, so it comes last. */
export async function checkVersions(world: World): Promise<void> {
  const { ledger } = world;
  for (const target of Object.values(TARGETS)) {
    const session = world.managers[0].open(target);
    const places = (await session.messages()).filter(({ versions }) => versions.length > 1);
    for (const { versions } of places.slice(-2))
      for (const id of versions) {
        await ledger.track(ledger.move("rewind", session.key), session.branch(id));
        const since = ledger.now();
        const shown = await session.messages();
        const text = JSON.stringify([shown, await session.context()]);
        ledger.sightings.push({ where: "a page", key: session.key, since, text });
        const found = shown.find((message) => message.id === id)?.versions;
        if (!isDeepStrictEqual(found, versions))
          ledger.faults.push(`In ${session.key}, ${id} of ${versions} has the versions ${found}`);
        world.count("another version");
      }
  }
  await world.rest();
  await checkInvariants(world);
}
