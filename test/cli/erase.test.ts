import { expect, test } from "vitest";
import { tempDir } from "../support/temp-dir.js";
import { agentIn, cli, snapshot } from "./support.js";

test("erase takes an owner or a key, and a dry run changes nothing", async () => {
  const dir = tempDir();
  const { sessions, say } = agentIn(dir);
  await say({ channel: "telegram", peer: 42 }, "zebrafish");
  await say("gone", "zebrafish");
  await sessions.delete("gone");
  await say("other", "hello");
  await sessions.close();
  const erase = (...argv: string[]) => cli(["erase", "--store", dir, ...argv]);

  const before = snapshot(dir);
  expect((await erase("--owner", "telegram:42", "--dry-run")).stdout).toContain(
    "Would erase 1 conversation with 1 log",
  );
  expect([(await erase()).code, (await erase("other", "--owner", "x")).code, (await erase("othr")).code]).toEqual([
    2, 2, 1,
  ]);
  expect(snapshot(dir)).toEqual(before);

  expect((await erase("--owner", "telegram:42", "--json")).json().stores).toMatchObject([{ logs: 1 }]);
  expect((await erase("agent:main:chat:gone")).code).toBe(0);
  expect(JSON.stringify(snapshot(dir))).not.toContain("zebrafish");
  expect(JSON.stringify(snapshot(dir))).toContain("hello");
});
