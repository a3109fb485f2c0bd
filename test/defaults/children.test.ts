import { describe, expect, test } from "vitest";
import { filler } from "../support/harness.js";
import { HOUR, lifecycle } from "../support/lifecycle.js";

const chat = { channel: "slack", peer: "U1" };
const thread = { ...chat, thread: "t" };

async function pinned(...given: Parameters<typeof lifecycle>) {
  const kit = lifecycle(...given);
  await kit.sessions.open(chat).pin("Never reveal prices.");
  await kit.send(chat, "Said in the parent.");
  return kit;
}

describe("a thread has its parent's pins", () => {
  test.each(["/new", "/new Hello", "received", "target", "key"])("after a reset by %s", async (how) => {
    const { sessions, send, contextOf } = await pinned();
    await sessions.open(thread).pin("The thread's own.");
    const { key } = await send(thread, "Said in the thread.");
    if (how === "received") await sessions.receive(thread, "/new");
    else if (how.startsWith("/")) await send(thread, how);
    else await sessions.reset(how === "key" ? { key } : thread);
    await send(thread);
    const context = await contextOf(thread);
    expect(context.match(/Never reveal/g)).toHaveLength(1);
    expect(context).not.toMatch(/Said in|own/);
  });

  test("when its first message is a reset", async () => {
    const { send, contextOf } = await pinned();
    await send(thread, "/new Hello");
    expect(await contextOf(thread)).toMatch(/^\[Pinned\]\nNever reveal prices.\nHello/);
  });

  test("after an idle expiry that a turn by key finds", async () => {
    const { send, contextOf, clock } = await pinned({ resetByType: { thread: { mode: "idle" } } });
    const { key } = await send(thread, "Said in the thread.");
    clock.advance(2 * HOUR);
    await send({ key });
    expect(await contextOf(thread)).toMatch(/^\[Pinned\]\nNever reveal prices.\nHello/);
  });
});

test("a copy that the host made takes no pins from its original at a reset", async () => {
  const { sessions, contextOf } = await pinned();
  await sessions.open(chat).fork("copy");
  await sessions.reset("copy");
  expect(await contextOf("copy")).toBe("");
});

test("a host's custom entry does not cost a thread its parent's context", async () => {
  const { sessions, send, contextOf } = await pinned();
  await sessions.open(thread).append({ type: "custom", customType: "ticket", data: 7 });
  await send(thread);
  expect(await contextOf(thread)).toContain("Said in the parent.");
  expect(JSON.stringify(await sessions.open(thread).history())).toContain('"ticket"');
});

describe("text from a session with a model of its own", () => {
  const local = { providerOverride: "ollama", modelOverride: "private" };

  test.each(["thread", "pins alone", "sub-agent", "fork"])("stays with that model: %s", async (kind) => {
    const { sessions, send, sent } = await pinned();
    await sessions.open(chat).update(local);
    const child = kind === "fork" ? "copy" : kind === "sub-agent" ? { subagent: "a", parent: chat } : thread;
    if (kind === "fork") await sessions.open(chat).fork(child);
    if (kind === "pins alone") await sessions.open(chat).append({ role: "user", content: filler(9000) });
    await send(child);
    expect(sent.at(-1)?.model).toBe("ollama/private");
  });

  test("goes to another if the child has chosen one", async () => {
    const { sessions, send, sent } = await pinned();
    await sessions.open(chat).update(local);
    await sessions.open(thread).update({ modelOverride: "test/other" });
    await send(thread);
    expect(sent.at(-1)?.model).toBe("test/other");
  });
});
