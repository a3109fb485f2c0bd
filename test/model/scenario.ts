import fc from "fast-check";
import { ThreadkeepError } from "threadkeep";
import type { Operation } from "./call.js";
import { checkVersions, drain } from "./closing.js";
import { GATEWAY } from "./gateway.js";
import { checkInvariants } from "./invariants.js";
import { OPERATIONS } from "./operations.js";
import { IMPATIENT, keyOf, MANAGERS, type Settings, TARGETS, ticks, type World } from "./world.js";

export interface Step {
  name: keyof typeof OPERATIONS;
  on: keyof typeof TARGETS;
  manager: number;
  /** Ticks from the start of its wave to its own. */
  delay: number;
  /** Ticks from its start until its signal aborts. */
  abortAfter: number | null;
  size: number;
  choice: number;
}

const weighted = <T extends string>(weights: Array<[T, number]>) =>
  fc.oneof(...weights.map(([value, weight]) => ({ weight, arbitrary: fc.constant(value) })));

/** Rare meetings of three or four operations become common when the others are left out. */
const THEMES: Array<Array<Step["name"]>> = [
  Object.keys(OPERATIONS) as Array<Step["name"]>,
  [
    "turn",
    "receive",
    "edit",
    "regenerate",
    "retract",
    "compact",
    "branch",
    "branchWithSummary",
    "restore",
    "fork",
    "reset",
    "pin",
    "unpin",
    "search",
    "page",
  ],
  [
    ...(Object.keys(GATEWAY) as Array<Step["name"]>),
    "heartbeat",
    "edit",
    "retract",
    "branch",
    "reset",
    "erase",
    "restart",
  ],
];

const stepOf = (names: Array<Step["name"]>): fc.Arbitrary<Step> =>
  fc.record(
    {
      name: weighted(names.map((name) => [name, OPERATIONS[name].weight])),
      // Most work goes to one key, so that it collides there and fills the window.
      on: weighted<Step["on"]>([
        ["chat", 9],
        ["group", 3],
        ["hook", 2],
        ["child", 2],
      ]),
      manager: fc.nat(MANAGERS - 1),
      delay: fc.nat(120),
      abortAfter: fc.oneof({ weight: 6, arbitrary: fc.constant(null) }, { weight: 1, arbitrary: fc.nat(60) }),
      size: fc.constantFrom(5, 150, 300, 500),
      choice: fc.nat(59),
    },
    { noNullPrototype: true },
  );

export const settings: fc.Arbitrary<Settings> = fc.record(
  {
    background: fc.boolean(),
    truncateAfterCompaction: fc.boolean(),
    summariser: fc.array(fc.constantFrom("quick", "slow", "slow", "failing"), { minLength: 1, maxLength: 5 }),
    latency: fc.array(fc.nat(3), { minLength: 1, maxLength: 7 }),
  },
  { noNullPrototype: true },
);

/** The steps of a wave overlap. Between waves the world comes to rest and is checked. */
export const waves = fc.oneof(
  ...THEMES.map((names, index) => ({
    weight: index === 0 ? 2 : 1,
    arbitrary: fc.array(fc.array(stepOf(names), { maxLength: 16, size: "max" }), { maxLength: 6, size: "max" }),
  })),
);

/** A scenario with one step to a line. */
export function describe(scenario: Step[][]): string {
  const line = ({ name, on, manager, delay, abortAfter, size, choice }: Step) =>
    `  tick ${delay}: ${name} on ${on} in manager ${manager}, size ${size}, choice ${choice}` +
    (abortAfter === null ? "" : `, aborted after ${abortAfter}`);
  return scenario.flatMap((wave) => ["wave", ...wave.toSorted((a, b) => a.delay - b.delay).map(line)]).join("\n");
}

async function perform(world: World, { name, on, manager, abortAfter, size, choice }: Step): Promise<void> {
  const { ledger } = world;
  const { run, mayFail, mayLapse }: Operation = OPERATIONS[name];
  const sessions = world.managers[name === "abandon" ? IMPATIENT : manager];
  const peer = { peer: `peer${choice % 3}`, peerName: ["Ann", "Bo"][choice % 3] };
  const target = on === "group" ? { ...TARGETS.group, ...peer } : TARGETS[on];
  const speaker = on === "group" ? (peer.peerName ?? peer.peer) : undefined;
  const key = keyOf(target);
  const began = ledger.now();
  const controller = abortAfter === null ? undefined : new AbortController();
  const signal = controller?.signal;
  void ticks(abortAfter ?? 0).then(() => controller?.abort());
  // Time has to pass, or one failed summary would pause automatic compaction for good.
  world.clock.advance(10_000);
  try {
    const session = sessions.open(target);
    const call = { world, ledger, sessions, session, target, key, signal, size, choice, speaker };
    if ((await world.askedAt.run(began, run, call)) !== false) world.count(name);
  } catch (error) {
    if (signal?.aborted && error === signal.reason) {
      world.hasAborted = true;
      return world.count("signal");
    }
    const coded = error instanceof ThreadkeepError ? `${error.code}: ${error.message}` : "";
    if (
      coded.startsWith("TURN_ABORTED") &&
      ledger.moves.some((it) => it.how === "abort" && it.key === key && it.ended > began)
    ) {
      world.hasAborted = true;
      return world.count("stopped turn");
    }
    const keys = name === "fork" ? [key, keyOf(TARGETS.child)] : [key];
    if (/^(TURN_ABORTED|SESSION_LOST)/.test(coded) && keys.some((it) => ledger.mayBeErased(it, began))) {
      world.hasAborted = true;
      return world.count("call cut off by an erasure");
    }
    // A chat that has just ended takes no more changes to its row.
    const hasEnded = ledger.moves.some((it) => it.key === key && (it.how === "erase" || it.how === "delete"));
    if (coded.startsWith("SESSION_LOST") && (name === "update" || name === "notify") && hasEnded) return;
    if (coded.startsWith("SESSION_LOST") && mayLapse && (name === "abandon" || manager === IMPATIENT))
      return world.count("lost turn");
    if (mayFail?.test(coded) || (coded.startsWith("MANAGER_CLOSED") && world.closed.has(sessions))) return;
    ledger.faults.push(`${name} on ${on} failed with ${coded || (error instanceof Error ? error.stack : error)}`);
  }
}

/** Plays the waves, and fails if the ledger stands still for `patienceMs`. */
export async function play(world: World, scenario: Step[][], patienceMs: number): Promise<void> {
  const running = new Set<Step>();
  async function playAll(): Promise<void> {
    for (const [index, wave] of scenario.entries()) {
      await Promise.all(
        wave.map(async (step) => {
          await ticks(step.delay);
          if (running.size > 0) world.count("overlap");
          running.add(step);
          await perform(world, step);
          running.delete(step);
        }),
      );
      await world.rest();
      await checkInvariants(world);
      // Some waves have to start with work left over from the last.
      if (index % 3 === 2 || index === scenario.length - 1) await drain(world);
    }
    await checkVersions(world);
    await Promise.all(world.managers.map((sessions) => sessions.close()));
  }

  let watchdog: NodeJS.Timeout | undefined;
  const hang = new Promise<never>((_, reject) => {
    let [time, idleMs] = [0, 0];
    // Adding up intervals, where one long timer would do, keeps a stalled machine from passing for a hang.
    watchdog = setInterval(() => {
      [time, idleMs] = [world.ledger.time, world.ledger.time === time ? idleMs + 50 : 0];
      if (idleMs < patienceMs) return;
      const stuck = Array.from(running, ({ name, manager }) => `${name} in manager ${manager}`);
      reject(new Error(`nothing hangs: still waiting for ${stuck.join(", ") || "settle, a read or close"}`));
    }, 50);
  });
  await Promise.race([playAll(), hang]).finally(() => clearInterval(watchdog));
}
