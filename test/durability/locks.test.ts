import { setTimeout } from "node:timers/promises";
import { memoryStorage, type SessionManager } from "threadkeep";
import { afterEach, describe, expect, it, vi } from "vitest";
import { tempDir } from "../support/temp-dir.js";
import { coded, manager, say, texts, user } from "../turns/support.js";

const VARIABLES = {
  acquireTimeoutMs: "OPENCLAW_SESSION_WRITE_LOCK_ACQUIRE_TIMEOUT_MS",
  staleMs: "OPENCLAW_SESSION_WRITE_LOCK_STALE_MS",
  maxHoldMs: "OPENCLAW_SESSION_WRITE_LOCK_MAX_HOLD_MS",
};

afterEach(() => void vi.unstubAllEnvs());

/** With the default limits, this would outlast the test. */
const secondTurn = (sessions: SessionManager) =>
  sessions.turn("c", "second", say("answer"), { signal: AbortSignal.timeout(20_000) });

describe.each(["key", "variable, which overrides the key"])("the writeLock %s", (how) => {
  function limited(dir: string, name: keyof typeof VARIABLES, ms: number) {
    if (how !== "key") vi.stubEnv(VARIABLES[name], String(ms));
    const sessions = manager({ dir, config: { session: { writeLock: { [name]: how === "key" ? ms : 3_600_000 } } } });
    vi.unstubAllEnvs();
    return sessions;
  }

  it("acquireTimeoutMs ends the wait for a busy session, and stores nothing", async () => {
    const dir = tempDir();
    const turn = await manager({ dir }).begin("c", "first");
    const message = expect.stringContaining("after 30 ms");
    const waiting = secondTurn(limited(dir, "acquireTimeoutMs", 30)).finally(turn.end);
    await expect(waiting).rejects.toMatchObject({ ...coded("SESSION_BUSY"), message });
    expect(await texts(manager({ dir }).open("c"))).toEqual(["first"]);
  });

  it.each(["staleMs", "maxHoldMs"] as const)("%s frees a quiet turn's key, and that turn is lost", async (name) => {
    const dir = tempDir();
    // A lock is judged stale by the one who waits, and let go by the one who holds it.
    const holder = name === "maxHoldMs" ? limited(dir, name, 300) : manager({ dir });
    const waiter = name === "staleMs" ? limited(dir, name, 300) : manager({ dir });
    const turn = await holder.begin("c", "first");
    await secondTurn(waiter);
    await expect(turn.session.append(user("late"))).rejects.toMatchObject(coded("SESSION_LOST"));
    await expect(turn.end()).rejects.toMatchObject(coded("SESSION_LOST"));
    expect(await texts(waiter.open("c"))).toEqual(["first", "second", "answer"]);
    expect((await waiter.open("c").history()).at(-1)).toMatchObject({ appendMode: "side", message: { role: "user" } });
  });
});

it("lost-update: two managers each add 1 to a counter 100 times", async () => {
  const dir = tempDir();
  const adding = [manager({ dir }), manager({ dir })].map(async (sessions) => {
    for (let index = 0; index < 100; index++) {
      await sessions.open("c").update((row) => ({ count: Number(row.count ?? 0) + 1 }));
      await setTimeout(0);
    }
  });
  await Promise.all(adding);
  expect(await manager({ dir }).list()).toMatchObject([{ count: 200 }]);
});

describe("the stated limits", () => {
  const nested = (depth: number): unknown => (depth === 0 ? 1 : [nested(depth - 1)]);

  it("a message of 200 levels reads back, and one of 201 is refused", async () => {
    const storage = memoryStorage();
    const append = (levels: number) =>
      manager({ storage })
        .open("c")
        .append({ ...user("x"), deep: nested(levels - 1) } as never);
    await append(200);
    await expect(append(201)).rejects.toMatchObject(coded("LIMIT_EXCEEDED"));
    expect(await texts(manager({ storage }).open("c"))).toEqual(["x"]);
  });

  it("a line over 64 MB is refused, and the turn goes on", async () => {
    const { text } = await manager().turn("c", "question", async (session) => {
      await expect(session.append(user("x".repeat(64 * 2 ** 20)))).rejects.toMatchObject(coded("LIMIT_EXCEEDED"));
      await say("answer")(session);
    });
    expect(text).toBe("answer");
  });

  it("a key of 2,048 characters works on disk, and a longer one is refused", async () => {
    const sessions = manager({ dir: tempDir() });
    const id = "x".repeat(2048 - "agent:main:chat:".length);
    expect((await sessions.turn(id, "question", say("answer"))).key).toHaveLength(2048);
    await expect(sessions.turn(`${id}x`, "question", say("answer"))).rejects.toMatchObject(coded("LIMIT_EXCEEDED"));
  });

  it("10,000 turns may wait on a key, and the next is refused", async () => {
    const sessions = manager();
    const running = await sessions.begin("c", "first");
    const controllers = Array.from({ length: 10_000 }, () => new AbortController());
    const waiting = Promise.allSettled(controllers.map(({ signal }) => sessions.begin("c", "x", { signal })));
    await expect(sessions.begin("c", "one more")).rejects.toMatchObject(coded("LIMIT_EXCEEDED"));
    for (const controller of controllers) controller.abort("enough");
    await running.end();
    expect(await waiting).toEqual(controllers.map(() => ({ status: "rejected", reason: "enough" })));
  });
});
