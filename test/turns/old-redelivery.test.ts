import type { SessionManager } from "threadkeep";
import { expect, it } from "vitest";
import { busy, shown, unwanted } from "./stores.js";
import { manager, say, user } from "./support.js";

/** Exchanges with the even ids from 2 on, as a channel numbers them. */
const fill = (sessions: SessionManager, count: number, from = 1) =>
  sessions.open("c").append(
    Array.from({ length: count }, (_, at) => [
      { ...user(`q${from + at}`), idempotencyKey: String(2 * (from + at)) },
      { role: "assistant" as const, content: `a${from + at}` },
    ]).flat(),
  );

const ways: Record<string, (sessions: SessionManager) => Promise<unknown>> = {
  "a summary": async (sessions) => {
    await fill(sessions, 260);
    await sessions.open("c").compact();
  },
  "an edit": async (sessions) => {
    await fill(sessions, 60);
    await sessions.turn("c", "edited", say("ok"), { replace: "2" });
  },
  resets: async (sessions) => {
    for (let day = 0; day < 5; day++) {
      await fill(sessions, 150, 1 + day * 150);
      await sessions.reset("c");
    }
  },
};

it.each(Object.keys(ways))("knows a message that comes again long after %s", async (way) => {
  const sessions = manager({ model: { id: "test/model", contextWindow: 200_000 } });
  await ways[way]?.(sessions);
  expect((await sessions.turn("c", "q2", unwanted, { messageId: "4" })).kind).toBe("duplicate");
  expect((await sessions.receive("c", "q2", { messageId: "4" })).kind).toBe("duplicate");
  expect((await sessions.turn("c", "late but new", say("ok"), { messageId: "5" })).kind).toBe("reply");

  const running = await busy(sessions, "c", "work");
  await sessions.receive("c", "again", { messageId: "6" });
  await running.finish();
  await sessions.turn("c", "next", say("ok"));
  expect(await shown(sessions.open("c"))).not.toContain("again");
});
