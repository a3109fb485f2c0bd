import { createHash } from "node:crypto";
import { readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { Report } from "../../src/cli/inspect/report.js";
import { sharedFile } from "../support/shared-data.js";
import { tempDir } from "../support/temp-dir.js";
import { agentIn, cli, snapshot } from "./support.js";

const KEY = "42";
const timestamp = "2026-01-01T12:00:00.000Z";
const text = (words: string) => ({ type: "text", text: words });
const user = (content: unknown) => ({ type: "message", message: { role: "user", content } });
const answer = (content: unknown[], input = 0, cacheRead = 0) => ({
  type: "message",
  message: {
    role: "assistant",
    provider: "p",
    model: "m",
    content,
    usage: { input, cacheRead, cacheWrite: 0, output: 0 },
  },
});
const call = (name: string) => ({ type: "toolCall", id: name, name, arguments: { path: name } });
const result = (toolName: string, words: string) => ({
  type: "message",
  message: { role: "toolResult", toolCallId: toolName, toolName, content: [text(words)] },
});
const edit = (reason: string, id: string) => ({
  type: "custom",
  customType: "threadkeep.edit",
  data: { reason, changes: [{ op: "clear", id, text: "[cleared]" }] },
});

/** Entries are named e0, e1 and so on, and each follows the one before unless it says otherwise. */
function transcript(entries: object[], header: object = {}, name = "s.jsonl") {
  const path = join(tempDir(), name);
  const linked = entries.map((entry, at) => ({
    id: `e${at}`,
    parentId: at ? `e${at - 1}` : null,
    timestamp,
    ...entry,
  }));
  const records = [{ type: "session", version: 3, id: "s", timestamp, ...header }, ...linked];
  writeFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  return path;
}

async function reportOf(...argv: string[]): Promise<Report> {
  const run = await cli(["inspect", ...argv, "--json"]);
  expect([run.code, run.stderr]).toEqual([0, ""]);
  return run.json();
}

async function pageOf(...argv: string[]) {
  const path = join(tempDir(), "page.html");
  expect((await cli(["inspect", ...argv, "--html", path])).code).toBe(0);
  return readFileSync(path, "utf8");
}

const partsTotal = ({ context }: Report) => context.parts.reduce((sum, part) => sum + part.tokens, 0);

describe("inspect", () => {
  it("agrees with the session's own status, by key or by file, and changes nothing", async () => {
    const dir = tempDir();
    const { sessions, say } = agentIn(dir);
    await say(KEY, "My order is 4471. ".repeat(200));
    const session = sessions.open(KEY);
    await session.pin("Never delete anything.");
    await session.compact();
    await say(KEY, "And now?");
    const status = await session.status();
    await sessions.close();
    const before = snapshot(dir);

    const report = await reportOf(status.key, "--store", dir);
    expect(report.context.tokens).toBe(status.tokens);
    expect(partsTotal(report)).toBe(status.tokens);
    expect(report.budget).toEqual({ window: status.contextWindow, threshold: status.threshold });
    expect(report.context.parts.map(({ kind }) => kind)).toEqual(["summary", "pins", "user", "assistant"]);
    expect(report.reductions).toMatchObject([{ kind: "compaction", reason: "manual", provisional: false }]);
    expect(await reportOf(report.transcript)).toEqual(report);
    expect(snapshot(dir)).toEqual(before);
  });

  it("divides the context by kind and tool, and tells what an edit saved and why", async () => {
    const path = transcript([
      user([text("Look"), { type: "image", data: "AAAA", mimeType: "image/png" }]),
      answer([{ type: "thinking", thinking: "Let me see." }, call("read"), call("grep")], 3000),
      result("read", "word ".repeat(2000)),
      result("grep", "match ".repeat(300)),
      edit("a-reason-from-the-future", "e2"),
      answer([text("Done")], 500, 2900),
    ]);
    const report = await reportOf(path);
    const names = report.context.parts.map(({ kind, tool }) => tool ?? kind);
    expect(names).toEqual(["unrecorded", "user", "assistant", "thinking", "calls", "media", "grep", "read"]);
    expect(partsTotal(report)).toBe(report.context.tokens);
    expect(report.context.largest.slice(0, 2).map(({ id }) => id)).toEqual(["e0", "e3"]);
    expect(report.context.edited).toMatchObject([{ id: "e2", reasons: ["a-reason-from-the-future"] }]);
    expect(report.context.edited[0]?.storedTokens).toBeGreaterThan(2000);
    expect(report.reductions).toMatchObject([{ tokensAfter: 3400, excerpt: "result: read" }]);
    expect(report.reductions[0]?.tokensBefore).toBeUndefined();
    expect(report.cache).toEqual({ promptTokens: 6400, readTokens: 2900, writtenTokens: 0, hits: 1 });
    expect(report.budget).toBeUndefined();
    const { stdout } = await cli(["inspect", path, "--window", "4000"]);
    expect(stdout).toMatch(/1 cleared +\? → 3,400 +a-reason-from-the-future/);
    expect(stdout).toContain("over the threshold of 3,000");
  });

  it("does not credit an edit with what a compaction beside it saved", async () => {
    const compaction = { type: "compaction", summary: "So far", firstKeptEntryId: "e0", tokensBefore: 800 };
    const path = transcript([
      answer([], 900),
      edit("shorten", "e0"),
      compaction,
      edit("shorten", "e0"),
      answer([], 200),
    ]);
    const { stdout } = await cli(["inspect", path]);
    expect(stdout.match(/\S+ → \S+/g)).toEqual(["900 → 800", "800 → 200", "? → 200"]);
  });

  it("places branches, side entries and summarised entries, and counts only the active branch", async () => {
    const path = transcript([
      user("first"),
      answer([text("abandoned")], 900),
      { ...answer([text("kept")], 100), parentId: "e0" },
      { type: "compaction", summary: "So far", firstKeptEntryId: "e2", tokensBefore: 120 },
      { type: "model_change", modelId: "m" },
      { ...user("aside"), appendMode: "side" },
    ]);
    const { entries, totals, requests } = await reportOf(path);
    expect(entries.map(({ place }) => place)).toEqual(["earlier", "branch", "context", "context", "record", "side"]);
    expect(totals).toMatchObject({ entries: 6, offBranch: 2, compactions: 1 });
    expect(requests.map(({ prompt }) => prompt)).toEqual([100]);
    expect(await pageOf(path)).toMatch(/first.*class="branch depth1".*abandoned.*kept.*class="side depth1"/s);
  });

  it("keeps markup and escape codes as text, in whichever field they are", async () => {
    const odd = `"'><x-y a=b></style></title>&amp;\u001b[2J\u009b\u0007\u202e`;
    const path = transcript(
      [
        { ...user(odd), id: odd, timestamp: odd },
        { type: "message", parentId: odd, message: { ...answer([call(odd), { type: odd }], 90).message, model: odd } },
        result(odd, odd),
        edit(odd, "e2"),
        { type: "compaction", summary: odd, firstKeptEntryId: odd, tokensBefore: odd },
        { type: "custom_message", customType: odd, content: odd, parentId: `${odd}missing` },
        { type: "message", message: { role: odd } },
        { type: odd, label: odd },
      ],
      { id: odd, threadkeep: { key: odd } },
      "<x-y>.jsonl",
    );
    const [page, tables, json] = [
      await pageOf(path),
      await cli(["inspect", path]),
      await cli(["inspect", path, "--json"]),
    ];
    for (const output of [page, tables.stdout, json.stdout])
      expect(output.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    expect(page).not.toMatch(/<x-y|"'|&amp;/);
    expect(page).toContain("&#60;x-y a=b&#62;");
    expect(tables.stdout).toContain("&amp;\\u001b[2J");
    expect(json.json().entries[0].excerpt).toBe(odd);
  });

  it("writes a private page whose policy admits only its own style, without following a link", async () => {
    const path = transcript([user("Hello")]);
    const [stored, out] = [readFileSync(path, "utf8"), join(tempDir(), "page.html")];
    writeFileSync(`${out}.other`, "other", { mode: 0o644 });
    symlinkSync(`${out}.other`, out);
    expect((await cli(["inspect", path, "--html", out])).code).toBe(0);
    const page = readFileSync(out, "utf8");
    const style = /<style>(.*)<\/style>/s.exec(page)?.[1] ?? "";
    expect(page).toContain(
      `default-src 'none'; style-src 'sha256-${createHash("sha256").update(style).digest("base64")}'`,
    );
    expect(page).not.toMatch(/<script| (src|href|style)=|url\(/);
    expect(statSync(out).mode & 0o777).toBe(0o600);
    expect(readFileSync(`${out}.other`, "utf8")).toBe("other");

    const named = transcript([user("Hello")], {}, "s.html");
    for (const file of [path, named]) {
      expect((await cli(["inspect", file, "--html", file])).code).toBe(2);
      expect(readFileSync(file, "utf8")).toBe(stored);
    }
  });

  it("bounds its lists on a long history, and keeps the totals and the peak", async () => {
    const answers = Array.from({ length: 5200 }, (_, at) => answer([text("ok")], at === 1234 ? 9999 : 100));
    const report = await reportOf(transcript([...answers, { type: "reset" }]));
    expect(report.totals).toMatchObject({ entries: 5201, requests: 5200, resets: 1 });
    expect(report.entries).toHaveLength(5000);
    expect(report.requests).toHaveLength(650);
    expect(report.requests).toContainEqual(expect.objectContaining({ number: 1235, prompt: 9999 }));
    expect(report.notes).toEqual(["The tree has the last 5,000 of 5,201 entries."]);
  });

  it("reads past a damaged line and a damaged store, and says so", async () => {
    const path = transcript([user("Hello")]);
    writeFileSync(path, '{"type":"mess', { flag: "a" });
    writeFileSync(join(path, "../sessions.json"), "{");
    const { notes, context } = await reportOf(path);
    expect(context.messages).toBe(1);
    expect(notes).toEqual([expect.stringContaining("store beside"), expect.stringContaining("cannot be read")]);
  });

  it("names the fault when there is no such file or key, or the file is no transcript", async () => {
    const dir = tempDir();
    writeFileSync(join(dir, "notes.txt"), "Buy milk\n");
    for (const [target, fault] of [
      [join(dir, "gone.jsonl"), "There is no file"],
      [KEY, "There is no session"],
      [join(dir, "notes.txt"), "holds no transcript"],
    ] as const)
      expect(await cli(["inspect", target, "--store", dir])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(fault),
      });
  });

  const recorded = sharedFile("data/coding-session.jsonl");
  it.skipIf(!recorded)("reads a recorded version 1 session, and infers its system prompt", async () => {
    const report = await reportOf(recorded ?? "");
    expect(report.totals).toMatchObject({ entries: 1018, offBranch: 0, requests: 439 });
    expect(report.context.parts[0]?.kind).toBe("unrecorded");
    expect(partsTotal(report)).toBe(report.context.tokens);
  });
});
