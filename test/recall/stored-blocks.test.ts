import { textOf } from "threadkeep";
import { expect, it } from "vitest";
import { entry, folder, header, said } from "../transcripts/support.js";

const BLOCK = { text: "[Recalled] a parrot", counted: 9, sources: [{ id: "old", start: 0, end: 8 }], before: "asked" };

async function contextWith(data: unknown) {
  const recalled = entry("custom", "block", "asked", { customType: "threadkeep.recall", data });
  return (
    await folder([header(3), said("asked", null), recalled])
      .open()
      .context()
  ).messages;
}

it("shows a stored block in front of its message, with the time of its entry", async () => {
  const messages = await contextWith({ ...BLOCK, fromALaterRelease: true });
  expect(messages.map(textOf)).toEqual([BLOCK.text, "asked"]);
  expect(messages[0].timestamp).toBe(Date.parse(header().timestamp));
});

it.each([
  null,
  { ...BLOCK, text: 7 },
  { ...BLOCK, counted: -1 },
  { ...BLOCK, counted: 1.5 },
  { ...BLOCK, counted: "9" },
  { ...BLOCK, isOfSession: "yes" },
  { ...BLOCK, picture: null },
  { ...BLOCK, picture: { id: "old" } },
  { ...BLOCK, picture: { tokens: 5 } },
  { ...BLOCK, sources: undefined },
  { ...BLOCK, sources: [null] },
  { ...BLOCK, sources: [{ id: 1 }] },
  { ...BLOCK, sources: [{ id: "old", key: 1 }] },
  { ...BLOCK, sources: [{ id: "old", file: null }] },
  { ...BLOCK, sources: [{ id: "old", start: "0" }] },
  { ...BLOCK, sources: [{ id: "old", end: null }] },
])("goes without a block that has been damaged: %j", async (data) => {
  expect((await contextWith(data)).map(textOf)).toEqual(["asked"]);
});
