import { memoryStorage } from "threadkeep";
import { expect, it, vi } from "vitest";
import { manager, say, texts } from "./support.js";

it("starts a chat with one durable write of its row, and without reading its missing transcript", async () => {
  const storage = memoryStorage();
  const [updates, ...reads] = (["updateRow", "readLog", "readLogBackward"] as const).map((name) =>
    vi.spyOn(storage, name),
  );
  const durability = () => updates.mock.calls.splice(0).map(([, , options]) => options?.durable === true);
  const sessions = manager({ storage });

  await sessions.turn("a", "Hello", say("Hi"));
  expect(durability()).toEqual([true, false]);
  expect(reads.flatMap(({ mock }) => mock.calls)).toEqual([]);
  await sessions.turn("a", "Again", say("Hi"));
  expect(durability()).toEqual([false, false]);
});

it("goes on with a row that another manager makes just before its own", async () => {
  const storage = memoryStorage();
  const { updateRow } = storage;
  let theirs = "";
  vi.spyOn(storage, "updateRow").mockImplementationOnce(async (...call) => {
    theirs = (await manager({ storage }).open("a").update({ label: "Theirs" })).sessionId;
    return updateRow(...call);
  });
  const sessions = manager({ storage });

  expect(await sessions.turn("a", "Hello", say("Hi"))).toMatchObject({ sessionId: theirs });
  expect(await sessions.list()).toMatchObject([{ sessionId: theirs, label: "Theirs" }]);
  expect(await texts(manager({ storage }).open("a"))).toEqual(["Hello", "Hi"]);
});
