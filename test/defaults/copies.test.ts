import { textOf } from "threadkeep";
import { expect, test } from "vitest";
import { exchanges, harness, textIn } from "../support/harness.js";
import { lifecycle } from "../support/lifecycle.js";

test("a retraction reaches the threads and sub-agents that copied the message", async () => {
  const { sessions, send, contextOf } = lifecycle();
  const channel = { channel: "slack", channelId: "C1", peer: "U1" };
  const thread = { ...channel, thread: "1" };
  const helper = { subagent: "research", parent: thread };
  await send(channel, "My PIN is SECRET.", { messageId: "m1" });
  await send(thread, "In the thread.");
  await send(helper, "Look it up.");
  expect(await contextOf(helper)).toContain("SECRET");

  await sessions.open(channel).retract("m1");
  for (const target of [channel, thread, helper]) {
    expect(await contextOf(target)).not.toContain("SECRET");
    expect(await sessions.open(target).search("SECRET")).toEqual([]);
  }
  expect(await contextOf(helper)).toContain("In the thread.");
});

test.each(["fork", "successor"])(
  "a branch into the tail of a %s has the pin that the tail went on to replace",
  async (kind) => {
    const compaction = { keepRecentTokens: 300, truncateAfterCompaction: kind === "successor" };
    const { session } = harness({ compaction });
    await session.pin("Plan A", { name: "plan" });
    await session.append(exchanges(6, 200));
    const [, answer] = await session.append(exchanges(1, 10, "tail"));
    await session.pin("Plan B", { name: "plan" });
    await session.compact();
    expect(textIn(await session.context())).not.toContain("Plan A");

    const copy = kind === "fork" ? await session.fork("copy") : session;
    await copy.branch(answer);
    expect((await copy.status()).pins).toEqual([{ name: "plan", text: "Plan A" }]);
    expect(textOf((await copy.context()).messages[0])).toContain("Plan A");
  },
);
