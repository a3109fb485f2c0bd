import { expect, test } from "vitest";
import { exchanges, filler, labelsIn } from "../support/harness.js";
import { HOUR, lifecycle } from "../support/lifecycle.js";

const chat = { channel: "slack", peer: "U1" };
const thread = { ...chat, thread: "t" };

/** A chat under the threshold, for which the summariser has been asked ahead of need. */
async function prepared(first?: string, truncateAfterCompaction = false) {
  const answers = first ? [first] : [];
  const kit = lifecycle(
    { reset: { timeZone: "UTC" } },
    {
      summarise: (request) => answers.shift() ?? `It covers ${labelsIn(request).join(" ")};`,
      compaction: { background: true, truncateAfterCompaction },
    },
  );
  const ids = await kit.sessions.open(chat).append(exchanges(10, 250));
  await kit.send(chat);
  await kit.sessions.settle();
  const grow = async (target: typeof chat) => {
    for (let turn = 0; turn < 20 && (await kit.sessions.open(target).status()).compactionCount === 0; turn++) {
      kit.clock.advance(HOUR / 6);
      await kit.send(target, filler(400));
      await kit.sessions.settle();
    }
    return kit.contextOf(target);
  };
  return { ...kit, ids, grow };
}

test("what a thread retracts does not return in the summary that its parent prepared", async () => {
  const { send, sessions, ids, grow } = await prepared();
  await send(thread);
  await sessions.open(thread).retract(ids[0]);
  expect(await grow(thread)).toMatch(/^(?![\s\S]*q0)[\s\S]*It covers a0/);
  expect(await grow(chat)).toContain("It covers q0");
});

test("a message that was replaced does not return in a prepared summary", async () => {
  const { send, ids, grow } = await prepared();
  await send(chat, filler(250, "edit"), { replace: ids[2] });
  expect(await grow(chat)).toMatch(/^(?![\s\S]*q1)[\s\S]*It covers q0 a0 edit/);
});

test("a refusal is not kept as a prepared summary", async () => {
  const { grow } = await prepared("I'm sorry, but I can't help with that.");
  expect(await grow(chat)).toMatch(/^(?![\s\S]*sorry)[\s\S]*It covers q0/);
});

test("a pin and a host's entry that came after it outlast it, and the pin the next reset", async () => {
  const { sessions, grow, clock, send, contextOf } = await prepared(undefined, true);
  const session = sessions.open(chat);
  await session.pin("No nuts.");
  await session.append({ type: "custom", customType: "ticket", data: 7 });
  expect((await grow(chat)).match(/No nuts/g)).toHaveLength(1);
  expect(JSON.stringify(await session.history())).toContain('"ticket"');
  clock.advance(24 * HOUR);
  await send(chat, "Morning.");
  expect(await contextOf(chat)).toBe("[Pinned]\nNo nuts.\nMorning.\nOK.");
});
