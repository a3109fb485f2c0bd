import assert from "node:assert/strict";
import { timed } from "../statistics.js";
import { managersOn, mediansOf, type Place, type Sampler, say } from "./place.js";

const PAGE = 10;

async function samplerOn(place: Place): Promise<Sampler> {
  const newManager = managersOn(place);
  const sessions = newManager();
  for (let chat = 0; chat < PAGE; chat++) {
    await say(sessions, { owner: "reader", chat: `${chat}` }, "Hello");
    await sessions.receive({ owner: "waiter", chat: `${chat}` }, "Is anyone there?");
  }
  const page = async (query: object): Promise<void> => assert.equal((await sessions.list(query)).length, PAGE);

  return async (round) => {
    const owner = `leaver${round}`;
    const fresh = newManager();
    const firstTurn = await timed(() => say(fresh, { owner, chat: "first" }, "Hello"));
    await fresh.close();
    await say(sessions, { owner, chat: "second" }, "Hello");
    const timings = {
      "A new manager's first turn": firstTurn,
      "`list({ owner, limit })`": await timed(() => page({ owner: "reader", limit: PAGE })),
      "`list({ waiting: true })`": await timed(() => page({ waiting: true })),
      "`delete`": await timed(() => sessions.delete({ owner, chat: "first" })),
      "`erase({ owner })`": await timed(() => sessions.erase({ owner })),
    };
    assert.deepEqual(await sessions.list({ owner }), []);
    return timings;
  };
}

export async function timeRows(places: Place[], samples: number): Promise<Record<string, number>[]> {
  return mediansOf(await Promise.all(places.map(samplerOn)), samples);
}

/** It needs a process of its own, since the peak is that of the whole process. */
export async function cleanUp(place: Place): Promise<Record<string, number>> {
  const sessions = managersOn(place)();
  const ms = await timed(() => sessions.cleanup());
  await sessions.close();
  return { "`cleanup`, peak memory (MB)": process.resourceUsage().maxRSS / 1024, "`cleanup` (s)": ms / 1000 };
}
