import { memoryStorage, type Session, type Storage } from "threadkeep";
import { describe, expect, test } from "vitest";
import { intercept } from "../storage/intercept.js";
import { trackFlushes } from "../storage/power-cut.js";
import { inMemory } from "../storage/support.js";
import { exchanges, filler, harness, labelsIn, textIn } from "../support/harness.js";

describe("outside a turn, a power cut right after", () => {
  /** The context that each kind of disk is left with, when the power goes as `work` resolves. */
  async function contextsAfter(work: (session: Session, ids: string[]) => Promise<unknown>) {
    const site = inMemory();
    const flushes = trackFlushes(site);
    const fs = intercept(site.fs, (name, args, run) => {
      const result = run(...args);
      flushes.note(name, args);
      return result;
    });
    const { session, say } = harness({ storage: site.open(fs) });
    const ids = await session.append(exchanges(2, 100));
    // A turn flushes all that came before it.
    await say(filler(5, "last"));
    await work(session, ids);
    return Promise.all(
      flushes.survivors().map((files) => {
        const disk = inMemory();
        for (const [name, text] of files) disk.add(name, text);
        return harness({ storage: disk.open() }).session.context();
      }),
    );
  }

  test("a compaction keeps its summary", async () => {
    const contexts = await contextsAfter((session) => session.compact());
    const summarised = expect.stringContaining("A good summary.");
    expect(contexts.map((context) => textIn(context))).toEqual([summarised, summarised]);
  });

  test("a branch does not bring back the path that was left", async () => {
    const contexts = await contextsAfter((session, ids) => session.branch(ids[1]));
    expect(contexts.map((context) => labelsIn(context).join())).toEqual(["q0,a0", "q0,a0"]);
  });
});

describe.each([
  ["checks", true],
  ["ignores", false],
])("after a write that was stored but reported as failed, on a storage that %s ifUnchanged", (_, checks) => {
  /** A turn in which the lock is still held, so nothing but the failure calls for another look at the storage. */
  async function afterLostAnswer() {
    const inner = memoryStorage();
    let losesAnswer = false;
    const storage: Storage = {
      ...inner,
      async appendLog(name, lines, options) {
        const info = await inner.appendLog(name, lines, checks ? options : { lock: options?.lock });
        if (!losesAnswer) return info;
        losesAnswer = false;
        throw new Error("The answer was lost.");
      },
    };
    const { session, end } = await harness({ storage }).sessions.begin("chat", filler(5, "question"));
    losesAnswer = true;
    await expect(session.append({ role: "assistant", content: filler(5, "doubtful") })).rejects.toThrow("lost");
    return { session, end: () => end().catch(() => {}), restarted: harness({ storage: inner }).session };
  }

  test("the context shows what is stored", async () => {
    const { session, end } = await afterLostAnswer();
    expect(labelsIn(await session.context().finally(end))).toEqual(["question", "doubtful"]);
  });

  test("the next write follows it", async () => {
    const { session, end, restarted } = await afterLostAnswer();
    await session.append({ role: "user", content: filler(5, "next") }).finally(end);
    expect(labelsIn(await restarted.context())).toEqual(["question", "doubtful", "next"]);
  });
});
