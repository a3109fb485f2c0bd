import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { SessionManager, Target } from "threadkeep";
import { describe, expect, it } from "vitest";
import { HOUR, lifecycle } from "../support/lifecycle.js";
import { tempDir } from "../support/temp-dir.js";
import { stores, unwanted } from "./stores.js";
import { coded, manager, say, user } from "./support.js";

async function retractedIn(sessions: SessionManager, target: Target) {
  const last = (await sessions.open(target).history()).findLast(
    (entry) => entry.type === "custom" && entry.customType === "threadkeep.retract",
  );
  return last?.type === "custom" ? (last.data as { ids: string[] }).ids : [];
}

describe.each(stores())("on %s", (_name, pair) => {
  it("retracts a message of an ended session, behind successors and resets", async () => {
    const { here, there } = await pair({ config: { compaction: { truncateAfterCompaction: true } } });
    const { entryIds } = await here.turn("c", "secret", say("noted"), { messageId: "m" });
    for (let day = 0; day < 2; day++) {
      await here.open("c").compact();
      await here.reset("c");
      await here.turn("c", "hello", say("hi"));
    }
    await here.open("c").compact();
    await there.open("c").retract("m");
    expect(await retractedIn(here, "c")).toEqual([entryIds[0]]);
    await there.open("c").retract(entryIds[1] ?? "");
    expect(await retractedIn(here, "c")).toEqual([entryIds[1]]);
    await expect(there.open("c").retract("unknown")).rejects.toMatchObject(coded("INVALID_ARGUMENT"));
  });

  it("keeps that in force on another branch, and gives a duplicate no retracted answer", async () => {
    const { here } = await pair();
    const { entryIds } = await here.turn("c", "question", say("secret"), { messageId: "m" });
    await here.reset("c");
    const later = await here.turn("c", "hello", say("hi"));
    const again = () => here.turn("c", "question", unwanted, { messageId: "m" });
    expect((await again()).text).toBe("secret");
    await here.open("c").retract(entryIds[1] ?? "");
    await here.open("c").branch(later.entryIds[0] ?? null);
    expect((await here.open("c").history()).at(-1)).toMatchObject({ data: { ids: [entryIds[1]] } });
    expect(await again()).toMatchObject({ kind: "duplicate", text: "" });
  });
});

it("reaches the copy in a thread's ended session", async () => {
  const sessions = manager();
  const group = { channel: "slack", group: "G" };
  const thread = { ...group, thread: 1 };
  const { entryIds } = await sessions.turn(group, "secret", say("noted"), { messageId: "m" });
  await sessions.turn(thread, "hello", say("hi"));
  for (const target of [thread, group]) await sessions.reset(target);
  await sessions.open(group).retract("m");
  expect(await retractedIn(sessions, thread)).toEqual([entryIds[0]]);
});

it("makes an ended session's notes again without the message", async () => {
  const workspace = await tempDir();
  const sessions = manager({
    workspace,
    memoryFlush: ({ append, messages }) => append(`Noted: ${JSON.stringify(messages).match(/zebrafish|heron/g)}`),
  });
  const notes = () =>
    readdirSync(join(workspace, "memory"), { recursive: true, withFileTypes: true })
      .flatMap((file) => (file.isFile() ? readFileSync(join(file.parentPath, file.name), "utf8") : []))
      .join();
  await sessions.turn("c", "zebrafish", say("ok"), { messageId: "m" });
  await sessions.turn("c", "heron", say("ok"));
  await sessions.open("c").compact();
  await sessions.reset("c");
  expect(notes()).toContain("zebrafish");
  await sessions.open("c").retract("m");
  expect(notes()).not.toContain("zebrafish");
  expect(notes()).toContain("heron");
});

it("takes it out of a summary that came along at an expiry", async () => {
  const { sessions, send, clock, contextOf } = lifecycle(
    {},
    { llm: "offline", model: { id: "test/model", contextWindow: 8192 } },
  );
  const chat = { channel: "telegram", peer: 1 };
  await send(chat, "My booking is ZX-48213.", { messageId: "m" });
  clock.advance(24 * HOUR);
  await sessions.open(chat).append(Array.from({ length: 100 }, () => user("The flight is late. ".repeat(30))));
  await sessions.open(chat).compact();
  await send(chat);
  expect(await contextOf(chat)).toContain("ZX-48213");
  await sessions.open(chat).retract("m");
  expect(await contextOf(chat)).not.toContain("ZX-48213");
});

it("finds a message by its id however many have been summarised since", async () => {
  const sessions = manager();
  const session = sessions.open("c");
  const [id] = await session.append(
    Array.from({ length: 250 }, (_, at) => ({ ...user("hi"), idempotencyKey: `m${at}` })),
  );
  await session.compact();
  await session.retract("m0");
  expect(await retractedIn(sessions, "c")).toEqual([id]);
});
