import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { agentIn, cli } from "../cli/support.js";
import { exchanges, textIn } from "../support/harness.js";
import { lifecycle } from "../support/lifecycle.js";
import { tempDir } from "../support/temp-dir.js";

const home = { channel: "telegram", peer: "1" };
const work = { ...home, account: "work" };
/** What a row has that was stored for that account under a key without it. */
const ofWork = { origin: { accountId: "work" } };

test.each(["delete", "by hand", "by hand after a turn"])(
  "a row whose key lacks its account leaves the notes to that account: %s",
  async (how) => {
    const { sessions, send, storage } = lifecycle({}, { workspace: tempDir(), summarise: () => "- A note." });
    const paths: string[] = [];
    sessions.on("memory_flush", (event) => void (event.outcome === "done" && paths.push(event.path ?? "")));
    const notesFolder = async (target: typeof home) => {
      await sessions.open(target).append(exchanges(4, 50));
      await sessions.open(target).compact();
      return dirname(paths.at(-1) ?? "");
    };
    const { key } = await send(home);
    const old = await notesFolder(home);
    await sessions.open(home).update(ofWork);
    if (how === "delete") await sessions.delete(work);
    else {
      await (how === "by hand" ? sessions.cleanup() : send(work).then(() => sessions.settle()));
      expect(await notesFolder(work)).not.toBe(old);
      await storage.updateRow(key, () => undefined);
    }
    expect(existsSync(old)).toBe(false);
    const own = await notesFolder(work);
    expect(readFileSync(join(own, readdirSync(own)[0]), "utf8")).toBe("- A note.\n".repeat(how === "delete" ? 2 : 3));
  },
);

test("a rebuilt row whose key lacks its account goes on for that account", async () => {
  const dir = tempDir();
  const before = agentIn(dir);
  const { key } = await before.say(home, "Hello.");
  await before.sessions.open(home).update(ofWork);
  expect((await before.say(work, "/new A work secret.")).key).toBe(key);
  await before.sessions.close();
  writeFileSync(join(dir, "sessions.json"), "{ broken");
  await cli(["doctor", "--fix", "--store", dir]);

  const { sessions } = agentIn(dir);
  onTestFinished(() => sessions.close());
  expect(textIn(await sessions.open(home).context())).toBe("");
  expect(textIn(await sessions.open(work).context())).toContain("A work secret.");
});

test.each([true, false])("a rebuild gives a chat to nobody if its header names no account: %s", async (isOld) => {
  const dir = tempDir();
  const before = agentIn(dir);
  const { key, sessionId } = await before.say(home, "A secret.");
  await before.sessions.close();
  const file = join(dir, `${sessionId}.jsonl`);
  if (isOld) writeFileSync(file, readFileSync(file, "utf8").replace(',"account":"default"', ""));
  writeFileSync(join(dir, "sessions.json"), "{ broken");
  const { stdout } = await cli(["doctor", "--fix", "--store", dir]);
  expect(stdout.includes("names no account")).toBe(isOld);

  const { sessions } = agentIn(dir);
  onTestFinished(() => sessions.close());
  const sees = async (target: typeof home) => textIn(await sessions.open(target).context()).includes("A secret.");
  expect([await sees(home), await sees(work)]).toEqual([!isOld, false]);
  await sessions.open({ key }).update({ lastAccountId: "work" });
  expect([await sees(home), await sees(work)]).toEqual([false, true]);
});

test("a message with an unknown role is reported, and no repair removes it", async () => {
  const dir = tempDir();
  const before = agentIn(dir);
  const { sessionId } = await before.say("chat", "I am Ada.");
  await before.sessions.close();
  const file = join(dir, `${sessionId}.jsonl`);
  const edited = readFileSync(file, "utf8").replace('"role":"user"', '"role":"user."');
  writeFileSync(file, edited);

  const { code, stdout } = await cli(["doctor", "--fix", "--store", dir]);
  expect(stdout).toContain("unknown role");
  expect(code).not.toBe(0);
  expect(readFileSync(file, "utf8")).toBe(edited);

  const warnings: string[] = [];
  const { sessions, say } = agentIn(dir, { logger: { warn: (text) => void warnings.push(text) } });
  onTestFinished(() => sessions.close());
  await say("chat", "Who am I?");
  expect(warnings.join()).toContain("unknown role");
});
