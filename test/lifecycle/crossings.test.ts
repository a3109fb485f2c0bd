import type { Session } from "threadkeep";
import { describe, expect, test } from "vitest";
import { exchanges, filler, labelsIn, textIn } from "../support/harness.js";
import { lifecycle } from "../support/lifecycle.js";

const impatient = { writeLock: { maxHoldMs: 20, staleMs: 200 } };
const job = { cron: "nightly" };

/** A promise, and the function that resolves it. */
function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test.each([false, true])("a heartbeat's reply does not answer a failed message (compacted: %s)", async (compacts) => {
  const { sessions, session, send } = lifecycle();
  const failing = sessions.turn("chat", "Book it.", () => Promise.reject(new Error("Outage")), { messageId: "1" });
  await expect(failing).rejects.toThrow("Outage");
  await send("chat", "Anything new?", { source: "heartbeat", messageId: "beat" });
  if (compacts) await session.compact();
  expect((await send("chat", "Anything new?", { source: "heartbeat", messageId: "beat" })).kind).toBe("duplicate");
  expect((await send("chat", "Book it.", { messageId: "1" })).kind).toBe("reply");
  expect((await send("chat", "Book it.", { messageId: "1" })).kind).toBe("duplicate");
});

test("a message that is answered after a heartbeat failed too is not answered again", async () => {
  const { sessions, send } = lifecycle();
  for (const options of [{ messageId: "1" }, { source: "heartbeat" as const }])
    await expect(sessions.turn("chat", "Hello", () => Promise.reject(new Error("Outage")), options)).rejects.toThrow();
  expect((await send("chat", "Hello", { messageId: "1" })).kind).toBe("reply");
  expect((await send("chat", "Hello", { messageId: "1" })).kind).toBe("duplicate");
});

test("a repeat that a successor leaves out is still known when it is redelivered", async () => {
  const { session, send } = lifecycle({}, { compaction: { keepRecentTokens: 500, truncateAfterCompaction: true } });
  const text = "Please send the invoice to the customer.";
  await session.append(exchanges(8, 100));
  for (const messageId of ["1", "2"]) await send("chat", text, { messageId });
  await session.compact();
  expect((await send("chat", text, { messageId: "2" })).kind).toBe("duplicate");
});

test("a notice for a cron job reaches its next run, and no other", async () => {
  const { sessions, send, contextOf } = lifecycle();
  const { sessionId: run } = await send(job);
  await sessions.open(job).notify("The disk is full.");
  await send(job);
  expect(await contextOf(job)).toContain("The disk is full.");
  await send({ ...job, run });
  expect(await contextOf({ ...job, run })).not.toContain("The disk is full.");
});

describe("when the watchdog has let go", () => {
  test("a cron run that the next one overtook is on record as failed", async () => {
    const { sessions, send, provider } = lifecycle(impatient);
    let first: string | undefined;
    const slow = sessions.turn(job, "Slow.", async (session) => {
      first = (await session.status()).sessionId;
      await next;
      await session.step(provider);
    });
    const next = send(job);
    await expect(slow).rejects.toMatchObject({ code: "SESSION_LOST" });
    expect(await sessions.cronRuns("nightly")).toMatchObject([
      { outcome: "reply", sessionId: (await next).sessionId },
      { outcome: "failed", sessionId: first },
    ]);
  });

  test("a reset that was deferred happens before the next turn", async () => {
    const { sessions, send, provider, contextOf } = lifecycle(impatient);
    const { session, end } = await sessions.begin("chat", "Secret.");
    expect(await sessions.reset("chat")).toBe("deferred");
    await send("chat");
    await expect(session.step(provider)).rejects.toMatchObject({ code: "SESSION_LOST" });
    await expect(end()).rejects.toMatchObject({ code: "SESSION_LOST" });
    expect(await contextOf("chat")).toBe("Hello\nOK.");
  });

  test("a reset from inside the turn still waits for its end", async () => {
    const { sessions, provider, contextOf, storage } = lifecycle(impatient);
    const result = await sessions.turn("chat", "Forget it all.", async (session) => {
      await (await storage.lock(session.key, { acquireTimeoutMs: 5000, staleMs: 60_000 })).release();
      expect(await sessions.reset("chat")).toBe("deferred");
      await session.step(provider);
    });
    expect(result.kind).toBe("reply");
    expect(await contextOf("chat")).toBe("");
  });

  test("a slow compaction after a turn does not cost that turn its reply", async () => {
    const [asked, answered] = [gate(), gate()];
    const summarise = async () => {
      asked.open();
      await answered.opened;
      return "A good summary.";
    };
    const { sessions, session, send } = lifecycle(impatient, { summarise });
    const slow = sessions.turn("chat", "Hello", (turn) => turn.append(exchanges(8, 400)));
    await asked.opened;
    await send("chat", "Meanwhile.").finally(answered.open);
    expect((await slow).kind).toBe("reply");
    expect(textIn(await session.context())).toMatch(/<a7>[\s\S]*Meanwhile/);
  });
});

test.each<[string, boolean, (session: Session) => Promise<Session>]>([
  ["fork", false, (session) => session.fork("copy")],
  ["successor", true, async (session) => session],
])("a branch into the kept tail of a %s keeps the summary and the pins", async (_, truncateAfterCompaction, copy) => {
  const { session } = lifecycle({}, { compaction: { keepRecentTokens: 500, truncateAfterCompaction } });
  await session.pin("A rule.");
  const ids = await session.append(exchanges(8, 100));
  await session.compact();
  const copied = await copy(session);
  await copied.append({ role: "user", content: filler(5, "later") });
  for (const target of [ids[13], null, ids[14], ids[13]]) await copied.branch(target);
  const context = await copied.context();
  expect(textIn(context)).toMatch(/A good summary[\s\S]*A rule/);
  expect(labelsIn(context).at(-1)).toBe("a6");
});
