import { memoryStorage, type Storage } from "threadkeep";
import { expect, onTestFinished, test } from "vitest";
import { exchanges, filler, type HarnessOptions, harness, labelsIn, textIn } from "../support/harness.js";

const HOOK = { hook: "h" };
const KEY = "hook:h";
const MONTHS = 60 * 86_400_000;

/** Holds up whoever passes, until it is opened. */
function gate() {
  let arrive = () => {};
  let open = () => {};
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  const opened = new Promise<void>((resolve) => (open = resolve));
  function pass() {
    arrive();
    return opened;
  }
  return { reached, open, pass };
}

/** A session that clean-up removes once it is old. Only `cleanup` enforces that, so no automatic pass gets there first. */
async function hookSession(held: ReturnType<typeof gate>, options: HarnessOptions) {
  const kit = harness({
    ...options,
    config: { session: { maintenance: { mode: "warn" } } },
  });
  onTestFinished(held.open);
  const session = kit.sessions.open(HOOK);
  await session.append(exchanges(10, 250));
  async function cleanUpMonthsLater() {
    kit.clock.advance(MONTHS);
    return kit.sessions.cleanup({ enforce: true });
  }
  return { ...kit, session, cleanUpMonthsLater };
}

test("clean-up keeps a session whose turn is queued and has no lock yet", async () => {
  const held = gate();
  const inner = memoryStorage();
  let holdsUpNext = false;
  const storage: Storage = {
    ...inner,
    async lock(key, options) {
      if (holdsUpNext && key === KEY) {
        holdsUpNext = false;
        await held.pass();
      }
      return inner.lock(key, options);
    },
  };
  const { sessions, provider, sent, cleanUpMonthsLater } = await hookSession(held, { storage });
  holdsUpNext = true;
  const turn = sessions.turn(HOOK, filler(5, "queued"), (session) => session.step(provider));
  await held.reached;
  expect(await cleanUpMonthsLater()).toMatchObject({ inUse: [KEY], removed: [] });
  held.open();
  await turn;
  expect(labelsIn(...sent)).toEqual(expect.arrayContaining(["a9", "queued"]));
  await sessions.settle();
  expect(await cleanUpMonthsLater()).toMatchObject({ inUse: [], removed: [{ key: KEY }] });
});

test.each(["on request", "in the background"])("clean-up keeps a session that is being summarised %s", async (how) => {
  const held = gate();
  const { sessions, session, provider, cleanUpMonthsLater } = await hookSession(held, {
    compaction: { background: true },
    summarise: () => held.pass().then(() => "A slow summary."),
  });
  const compacting = how === "on request" && session.compact();
  if (!compacting) await sessions.turn(HOOK, filler(1000), (turn) => turn.step(provider));
  await held.reached;
  expect(await cleanUpMonthsLater()).toMatchObject({ inUse: [KEY], removed: [] });
  held.open();
  await Promise.all([compacting, sessions.settle()]);
  expect(textIn(await session.context())).toContain("A slow summary.");
  expect(await cleanUpMonthsLater()).toMatchObject({ inUse: [], removed: [{ key: KEY }] });
});
