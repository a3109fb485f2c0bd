import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileStorage } from "threadkeep";
import { toolCallAnswer } from "threadkeep/testing";
import { expect, test } from "vitest";
import type { Entry } from "../../src/transcript/entry.js";
import { harness, textIn } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const onFiles = (dir: string): ReturnType<typeof harness> =>
  harness({ window: 100_000, storage: fileStorage({ dir }) });

const transcriptOf = (dir: string, sessionId: string | undefined): string =>
  join(dir, readdirSync(dir).find((name) => name.endsWith(`${sessionId}.jsonl`)) ?? "");

const linesOf = (file: string): string[] => readFileSync(file, "utf8").trimEnd().split("\n").slice(1);

async function showPhotos(dir: string, count: number): Promise<string> {
  const chat = onFiles(dir);
  for (let index = 0; index < count; index++) {
    const data = `${"A".repeat(600_000)}${1000 + index}`;
    const id = randomUUID();
    await chat.sessions.turn("chat", "Look.", async (session) => {
      await session.append([
        toolCallAnswer({ type: "toolCall", id, name: "read", arguments: {} }),
        { role: "toolResult", toolCallId: id, content: [{ type: "image", mimeType: "image/png", data }] },
      ]);
      await session.step(chat.provider);
    });
  }
  return transcriptOf(dir, (await chat.session.status()).sessionId);
}

test("a resume point gives the same size of request as the transcript, with photos still in view", async () => {
  const dir = tempDir();
  const file = await showPhotos(dir, 10);
  const resumed = await onFiles(dir).session.context();
  rmSync(`${file}.resume`);
  const read = await onFiles(dir).session.context();
  expect(resumed.tokens).toBe(read.tokens);
  expect(JSON.stringify(resumed) === JSON.stringify(read)).toBe(true);
});

test("a fork of a resumed conversation has the parents and request records of the original", async () => {
  const dir = tempDir();
  const file = await showPhotos(dir, 10);
  expect(existsSync(`${file}.resume`)).toBe(true);
  const fork = await onFiles(dir).session.fork("other");
  const records = (of: string): string[] =>
    linesOf(of).map((line) => {
      const { id, parentId, threadkeep }: Entry = JSON.parse(line);
      return JSON.stringify([id, parentId, threadkeep?.request]);
    });
  expect(records(file).join()).toContain('"estimates":{"');
  expect(records(transcriptOf(dir, (await fork.status()).sessionId))).toEqual(expect.arrayContaining(records(file)));
});

test("a malformed edit stays without effect in a resume point", async () => {
  const dir = tempDir();
  await onFiles(dir).say("Keep me.");
  const file = await showPhotos(dir, 1);
  const entries: Entry[] = linesOf(file).map((line) => JSON.parse(line));
  const data = { changes: [{ op: "clear", id: entries[0]?.id, text: "Gone." }] };
  const edit = { type: "custom", id: "bad", parentId: entries.at(-1)?.id, customType: "threadkeep.edit", data };
  appendFileSync(file, `${JSON.stringify(edit)}\n`);
  await showPhotos(dir, 10);
  expect(readFileSync(`${file}.resume`, "utf8")).toContain("Gone.");
  expect(textIn(await onFiles(dir).session.context()).includes("Keep me.")).toBe(true);
});

test("a retraction after a resume masks the message under its own parent", async () => {
  const dir = tempDir();
  const file = await showPhotos(dir, 10);
  const entries = (): Entry[] => linesOf(file).map((line) => JSON.parse(line));
  const { id, parentId } = entries().filter((entry) => entry.type === "message" && entry.message.role === "user")[2];
  await onFiles(dir).session.retract(id);
  expect(entries().flatMap((entry) => (entry.id === id ? entry.parentId : []))).toEqual([parentId, parentId]);
});
