import { describe, expect, test } from "vitest";
import { exchanges, labelsIn, textIn } from "../support/harness.js";
import { lifecycle } from "../support/lifecycle.js";

const group = { channel: "slack", group: "g" };
const thread = { ...group, thread: "t" };

describe("a fork", () => {
  test.each([[thread], [{ subagent: "helper", parent: group }]])(
    "gives %j its parent's branch, once",
    async (child) => {
      const { send, sessions, contextOf, rowOf } = lifecycle();
      const { key } = await send(group, "Before.", { messageId: "1" });
      await send(child, "In the child.", { messageId: "1" });
      await send(group, "After.");
      expect(await contextOf(child)).toBe("Before.\nOK.\nIn the child.\nOK.");
      expect(await contextOf(group)).toBe("Before.\nOK.\nAfter.\nOK.");
      expect(await rowOf(child)).toMatchObject({ parentSessionKey: key, forkedFromParent: true });
      await sessions.reset(child);
      await send(child, "Afresh.");
      expect(await contextOf(child)).toBe("Afresh.\nOK.");
    },
  );

  test("can be made from inside the parent's turn", async () => {
    const { send, sessions, contextOf } = lifecycle();
    await sessions.turn(group, "Delegate this.", () => send({ subagent: "helper", parent: group }, "Do it."));
    expect(await contextOf({ subagent: "helper", parent: group })).toBe("Delegate this.\nDo it.\nOK.");
  });

  test.each([
    ["is over 100,000 tokens", 1_000_000, 51_000],
    ["would not fit", 8000, 4000],
  ])("starts empty if the parent %s", async (_, window, tokens) => {
    const { send, sessions, contextOf } = lifecycle({}, { window });
    await sessions.open(group).append(exchanges(1, tokens));
    await send(thread, "Alone.");
    expect(await contextOf(thread)).toBe("Alone.\nOK.");
  });

  test("takes the summary and the pins", async () => {
    const { session, send } = lifecycle();
    await session.pin("A rule.");
    await send("chat");
    await session.compact();
    expect(textIn(await (await session.fork("copy")).context())).toMatch(/A good summary[\s\S]*A rule/);
  });
});

describe("a branch", () => {
  test("leaves the old path in the transcript, outlasts a restart, and can be undone", async () => {
    const { session, sessions, storage } = lifecycle();
    const ids = await session.append(exchanges(3, 5));
    await session.branch(ids[1]);
    await session.append(exchanges(1, 5, "b"));
    await sessions.close();
    const again = lifecycle({}, { storage }).session;
    expect(labelsIn(await again.context())).toEqual(["q0", "a0", "bq0", "ba0"]);
    await again.branch(ids[5]);
    expect(labelsIn(await again.context())).toEqual(["q0", "a0", "q1", "a1", "q2", "a2"]);
    await again.branch(null);
    expect((await again.context()).messages).toEqual([]);
  });

  test("can leave a summary of just what it abandons, and reach back past a compaction", async () => {
    const { session, summariser } = lifecycle({}, { summarise: ["Compacted.", "We tried another way."] });
    const ids = await session.append(exchanges(2, 5));
    await session.compact();
    await session.append(exchanges(1, 5, "b"));
    await session.branch(ids[1], { summary: true });
    expect(labelsIn(summariser.requests[1])).toEqual(["bq0", "ba0"]);
    expect(textIn(summariser.requests[1])).toContain("Compacted.");
    expect(textIn(await session.context())).toMatch(/<a0>[\s\S]*<summary>\nWe tried another way\.\n<\/summary>$/);
    await session.branch(ids[1], { summary: "In my words." });
    expect(textIn(await session.context())).toMatch(/^(?![\s\S]*We tried)[\s\S]*In my words\./);
  });

  test("changes nothing if the entry is unknown or the summariser fails", async () => {
    const { session } = lifecycle({}, { summarise: () => new Error("down") });
    const ids = await session.append(exchanges(2, 5));
    await expect(session.branch("nope")).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    await expect(session.branch(ids[1], { summary: true })).rejects.toMatchObject({ code: "COMPACTION_FAILED" });
    expect(await session.history()).toHaveLength(4);
  });

  test("inside a turn lets the model answer again", async () => {
    const { sessions, provider, contextOf } = lifecycle({}, { reply: ["First try.", "Second try."] });
    const { text } = await sessions.turn("chat", "Hello", async (session) => {
      const [input] = await session.history();
      await session.step(provider);
      await session.branch(input.id);
      await session.step(provider);
    });
    expect(text).toBe("Second try.");
    expect(await contextOf("chat")).toBe("Hello\nSecond try.");
  });
});
