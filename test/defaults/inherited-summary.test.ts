import { expect, test } from "vitest";
import { exchanges, textIn } from "../support/harness.js";
import { lifecycle } from "../support/lifecycle.js";

const channel = { channel: "slack", channelId: "C1", peer: "U1" };
const thread = { ...channel, thread: "1" };
const helper = { subagent: "research", parent: thread };

/** A thread and its sub-agent, which know two fruits only from the channel's summary. */
async function family(compaction = {}) {
  const kit = lifecycle(
    {},
    {
      compaction: { keepRecentTokens: 250, ...compaction },
      summarise: (request) => `Fruit: ${[...new Set(textIn(request).match(/apples|pears|plums/g))].join(", ")}.`,
    },
  );
  const parent = kit.sessions.open(channel);
  await kit.send(channel, "I like apples.", { messageId: "m1" });
  await kit.send(channel, "I like pears.", { messageId: "m2" });
  await parent.pin("A rule.");
  const tail = await parent.append(exchanges(4, 100));
  await parent.compact();
  await kit.send(thread, "In the thread.", { messageId: "t1" });
  await kit.send(helper, "Look it up.");
  expect(await kit.contextOf(helper)).toContain("apples");
  return { ...kit, parent, tail, child: kit.sessions.open(thread) };
}

test.each([false, true])("an inherited summary is made again (successors: %s)", async (truncateAfterCompaction) => {
  const { parent, child, contextOf, send } = await family({ truncateAfterCompaction });
  await child.append(exchanges(4, 100));
  await child.compact();
  await send(channel, "Later, plums.");
  await parent.retract("m1");
  for (const target of [thread, helper]) {
    expect(await contextOf(target)).toMatch(/pears.*A rule/s);
    expect(await contextOf(target)).not.toMatch(/apples|plums/);
  }
  expect(await child.search("pears")).toEqual([]);
  expect((await send(thread, "Mine.", { messageId: "m2" })).kind).toBe("reply");
});

test("going back in the fork does not bring it back", async () => {
  const { parent, child, contextOf, tail } = await family();
  const last = (await child.messages()).at(-1);
  await child.branch(null);
  await parent.retract("m1");
  for (const id of [last.id, tail.at(-1)]) {
    await child.branch(id);
    expect(await contextOf(thread)).toContain("pears");
    expect(await contextOf(thread)).not.toContain("apples");
  }
});

test("nor does making the summary again once the parent is gone", async () => {
  const { sessions, parent, child, contextOf } = await family();
  await parent.retract("m1");
  await sessions.delete(channel);
  await child.retract("t1");
  expect(await contextOf(thread)).toMatch(/pears.*A rule/s);
  expect(await contextOf(thread)).not.toContain("apples");
});

test("a message from after the fork leaves it as it is", async () => {
  const { parent, child, send } = await family();
  const before = await child.history();
  await send(channel, "Later, plums.", { messageId: "m3" });
  await parent.retract("m3");
  expect(await child.history()).toEqual(before);
});

test("a summary whose originals are out of reach is dropped, but for its pins", async () => {
  const { sessions, parent, contextOf } = await family();
  await sessions.reset(thread);
  await parent.retract("m1");
  expect(await contextOf(helper)).toMatch(/A rule.*Look it up/s);
  expect(await contextOf(helper)).not.toContain("apples");
});
