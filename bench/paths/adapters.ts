import { createSessionManager, memoryStorage } from "threadkeep";
import type { Chat } from "./adapter-pairs.js";
import { model, prose } from "./data.js";
import { check, medianOf, type Path, type Timing, timed } from "./timing.js";

const [WARM_UPS, RUNS] = [5, 15];

/** The storage is in memory, so that the disk does not hide the adapter. */
export const adapters: Path = {
  name: "adapters",
  usual: 100,
  unit: "messages",
  async run(size, note) {
    // The SDKs take seconds to load, which a run of other paths should not pay.
    const { ANSWER, pairs, QUESTION } = await import("./adapter-pairs.js");
    const chat: Chat = Array.from({ length: size }, (_, at) => ({
      role: at % 2 === 0 ? "user" : "assistant",
      content: prose(400),
    }));
    for (const [name, { bare, ours }] of Object.entries(pairs())) {
      const sessions = createSessionManager({
        storage: memoryStorage(),
        model: { ...model, maxOutputTokens: 1024 },
        llm: "offline",
      });
      await sessions.open("chat").append(chat);
      const held = [...chat];
      const timings: { bare: Timing[]; ours: Timing[] } = { bare: [], ours: [] };
      for (let run = 0; run < WARM_UPS + RUNS; run++) {
        held.push({ role: "user", content: QUESTION });
        timings.bare.push(await timed(() => bare(held)));
        held.push({ role: "assistant", content: ANSWER });
        timings.ours.push(await timed(async () => check((await ours(sessions)).text === ANSWER, `${name} to answer`)));
      }
      note(`${name}, bare`, medianOf(timings.bare.slice(WARM_UPS)));
      note(`${name}, a whole turn`, medianOf(timings.ours.slice(WARM_UPS)));
      await sessions.close();
    }
  },
};
