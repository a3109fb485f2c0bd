import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Target } from "threadkeep";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../support/temp-dir.js";
import { agentIn, cli } from "./support.js";

async function started(target: Target = "42") {
  const dir = tempDir();
  const agent = agentIn(dir);
  onTestFinished(() => agent.sessions.close());
  const { sessionId, key } = await agent.say(target, "I am Ada.");
  return { ...agent, dir, key, sessionId, file: join(dir, `${sessionId}.jsonl`) };
}

const records = (text: string) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test.each<[string, (text: string) => string | Buffer]>([
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["UTF-16", (text) => Buffer.from(text, "utf16le")],
  ["UTF-16", (text) => Buffer.from(text, "utf16le").swap16()],
  ["CR alone", (text) => text.replaceAll("\n", "\r")],
  ["JSON array", (text) => JSON.stringify(records(text))],
  ["JSON array", (text) => JSON.stringify(records(text), null, 2)],
  [
    "pretty-printed",
    (text) =>
      records(text)
        .map((record) => JSON.stringify(record, null, 2))
        .join("\n"),
  ],
  ["compressed", (text) => gzipSync(text)],
])("a transcript that cannot be read (%s) is named, left as it is, and can be reset", async (cause, convert) => {
  const { dir, file, say, sessions } = await started({ main: true });
  writeFileSync(file, convert(readFileSync(file, "utf8")));
  const bytes = readFileSync(file);
  const failure = { code: "TRANSCRIPT_VERSION", message: expect.stringContaining(cause) };
  await expect(say({ main: true }, "Who am I?")).rejects.toMatchObject(failure);
  await expect(sessions.open({ main: true }).context()).rejects.toMatchObject(failure);
  for (const command of [
    ["doctor", "--fix"],
    ["history", "main"],
    ["export", "main"],
  ]) {
    const { code, stdout, stderr } = await cli([...command, "--store", dir]);
    expect([code > 0, stdout + stderr]).toEqual([true, expect.stringContaining(cause)]);
  }
  expect(readFileSync(file)).toEqual(bytes);
  if (cause === "UTF-16") await sessions.reset({ main: true });
  else await say({ main: true }, "/new");
  expect((await say({ main: true }, "Hello.")).kind).toBe("reply");
});

test.each(["", '{"ty', '{"type":"session","version":3,"i', "\0".repeat(300), '{"type":"se\0\0\0'])(
  "a first write that left %j recovers",
  async (left) => {
    const { file, say } = await started();
    writeFileSync(file, left);
    expect((await say("42", "Hello.")).kind).toBe("reply");
  },
);

test("a topic's transcript is found by its name, also to export and to delete it", async () => {
  const topic = { channel: "telegram", group: "-1", topic: "7" };
  const { dir, file, key, sessionId, say, sessions } = await started(topic);
  renameSync(file, join(dir, `${sessionId}-topic-7.jsonl`));
  await say(topic, "Again.");
  expect((await sessions.open(topic).context()).messages).toHaveLength(4);
  expect((await cli(["export", key, "--store", dir])).stdout).toContain("Ada");
  expect((await cli(["doctor", "--store", dir])).code).toBe(0);
  await sessions.delete(topic);
  expect(readdirSync(dir).filter((name) => name.includes(sessionId))).toEqual([
    expect.stringContaining("-7.jsonl.deleted."),
  ]);
});

test.each(["history", "export"])("%s opens archives by file, session id and key", async (command) => {
  const { dir, sessionId, say, sessions } = await started();
  const shown = async (...args: string[]) => (await cli([command, ...args])).stdout;
  await sessions.reset("42");
  await say("42", "I am Bo.");
  const archive = readdirSync(dir).find((name) => name.includes(".reset.")) as string;
  for (const args of [[archive, "--store", dir], [sessionId, "--store", dir], [join(dir, archive)]])
    expect(await shown(...args)).toContain("Ada");
  await sessions.delete("42");
  expect(await shown("42", "--store", dir)).toContain("I am Bo.");
  expect((await cli([command, "43", "--store", dir])).stderr).toContain("There is no session");
});
