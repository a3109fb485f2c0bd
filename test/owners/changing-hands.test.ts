import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileStorage, memoryStorage, type SessionManager } from "threadkeep";
import { importMessages } from "threadkeep/import";
import { expect, test } from "vitest";
import { cli } from "../cli/support.js";
import { ENDING_MARK } from "../support/marks.js";
import { tempDir } from "../support/temp-dir.js";
import { manager, say } from "../turns/support.js";

const session = { identityLinks: { ann: ["telegram:1"] } };
const linked = { channel: "telegram", peer: 1 };

async function exported(sessions: SessionManager, owner: string) {
  let text = "";
  for await (const piece of sessions.export({ owner })) text += piece;
  return text.match(/[A-Z]+WORD/g)?.filter((word, at, all) => all.indexOf(word) === at) ?? [];
}

test("two people who had one chat id in turn each get only their own", async () => {
  const sessions = manager();
  for (const owner of ["ann", "bob"]) {
    await sessions.turn("p", `${owner.toUpperCase()}WORD`, say("Ok"));
    await sessions.open("p").update({ owner });
    await sessions.reset("p");
    await sessions.turn("p", "Again", say("Ok"));
    await sessions.delete("p");
  }
  expect([await exported(sessions, "ann"), await exported(sessions, "bob")]).toEqual([["ANNWORD"], ["BOBWORD"]]);
  await sessions.erase({ owner: "ann" });
  expect([await exported(sessions, "ann"), await exported(sessions, "bob")]).toEqual([[], ["BOBWORD"]]);
});

test("a fork that was given away stays given after its deletion", async () => {
  const sessions = manager();
  await sessions.turn({ owner: "ann", chat: "c" }, "Hi", say("Ok"));
  await (await sessions.open({ owner: "ann", chat: "c" }).fork("f")).update({ owner: "bob" });
  await sessions.turn("f", "BOBWORD", say("Ok"));
  await sessions.delete("f");
  expect([await exported(sessions, "ann"), await exported(sessions, "bob")]).toEqual([[], ["BOBWORD"]]);
});

test("an imported chat of a linked person is that person's, also once deleted", async () => {
  const storage = memoryStorage();
  await importMessages([{ role: "user", content: "ANNWORD" }], storage, { target: linked, ...session });
  const sessions = manager({ storage, config: { session } });
  expect(await sessions.list({ owner: "ann" })).toHaveLength(1);
  await sessions.delete(linked);
  expect([await exported(sessions, "ann"), await exported(sessions, "direct:ann")]).toEqual([["ANNWORD"], []]);
});

test("rows that doctor rebuilds keep their owners", async () => {
  const dir = tempDir();
  const open = () => manager({ storage: fileStorage({ dir }), config: { session } });
  const before = open();
  for (const target of [linked, { owner: "bob", chat: "c" }]) await before.turn(target, "Hi", say("Ok"));
  await before.open({ owner: "bob", chat: "c" }).fork("f");
  await before.close();
  writeFileSync(join(dir, "sessions.json"), "{broken");
  await cli(["doctor", "--fix", "--store", dir]);
  expect((await open().list()).map(({ owner }) => owner).sort()).toEqual(["ann", "bob", "bob"]);
});

test.each(["this", "another"])("turns that were queued before %s manager erased the chat do not run", async (which) => {
  const storage = memoryStorage();
  const sessions = manager({ storage });
  let begun = () => {};
  const isRunning = new Promise<void>((resolve) => {
    begun = resolve;
  });
  const outcome = (turn: Promise<unknown>) =>
    turn.then(
      () => "ran",
      ({ code }) => code,
    );
  const turns = [
    outcome(sessions.turn("c", "Running", () => new Promise(() => begun()))),
    ...[1, 2, 3].map((at) => outcome(sessions.turn("c", `Queued ${at}`, say("Ok")))),
  ];
  await isRunning;
  await (which === "this" ? sessions : manager({ storage })).erase("c");
  expect(await Promise.all(turns)).toEqual(Array(4).fill("TURN_ABORTED"));
  expect([await storage.listRows(), await storage.listLogs()]).toEqual([
    [],
    [expect.objectContaining({ name: ENDING_MARK })],
  ]);
  expect((await sessions.turn("c", "Anew", say("Ok"))).kind).toBe("reply");
});
