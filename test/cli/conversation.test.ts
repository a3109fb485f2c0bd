import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, rmSync } from "node:fs";
import { text } from "node:stream/consumers";
import type { Llm } from "threadkeep";
import { describe, expect, it } from "vitest";
import { chatServer, completion } from "../support/chat-server.js";
import { tempDir } from "../support/temp-dir.js";
import { agentIn, cli, snapshot } from "./support.js";

const facts = (output: string) => output.match(/fact-\d+/g);
const upTo = (count: number) => Array.from({ length: count }, (_, index) => `fact-${index}`);

async function chatOf(...messages: string[]) {
  const dir = tempDir();
  const { sessions, say } = agentIn(dir);
  for (const message of messages) await say("42", message);
  const { transcript = "" } = await sessions.open("42").status();
  await sessions.close();
  return { dir, transcript, run: (name: string, ...args: string[]) => cli([name, "42", "--store", dir, ...args]) };
}

async function userTexts(dir: string, key: string) {
  const { stdout, stderr } = await cli(["export", key, "--store", dir, "--format", "jsonl"]);
  const records = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(records.filter(({ type }) => type === "session")).toEqual([records[0]]);
  return {
    stderr,
    texts: records.filter(({ message }) => message?.role === "user").map(({ message }) => message.content),
  };
}

describe("history", () => {
  it("pages backwards", async () => {
    const { run } = await chatOf(...upTo(3));
    const last = (await run("history", "--limit", "2", "--json")).json();
    expect(last.hasMore).toBe(true);
    expect(facts((await run("history", "--before", last.entries[0].id)).stdout)).toEqual(upTo(2));
  });

  it("keeps text behind a bar, harmless and short", async () => {
    const { run } = await chatOf(`\u001b]0;title\u0007\rover\nAssistant${" word".repeat(500)} end`);
    const { stdout } = await run("history");
    expect(stdout).toContain("  | \\u001b]0;title\\u0007\\u000dover\n  | Assistant");
    expect(stdout).not.toContain("word end");
    expect((await run("history", "--full")).stdout).toContain("word end");
  });
});

describe("export", () => {
  it("keeps markup in a fence that it cannot close", async () => {
    const message = "````\n# Heading\n<img src=x>\n```";
    const { stdout } = await (await chatOf(message)).run("export");
    expect(stdout).toContain(`\n\`\`\`\`\`text\n${message}\n\`\`\`\`\`\n`);
  });

  it("gives each message once across successors and a restore, and says what is gone", async () => {
    const dir = tempDir();
    const config = { compaction: { truncateAfterCompaction: true, keepRecentTokens: 20 } };
    const { sessions, say } = agentIn(dir, { config });
    const session = sessions.open("42");
    const transcripts = new Set<string | undefined>();
    for (const [index, fact] of upTo(20).entries()) {
      await say("42", fact);
      transcripts.add((await session.status()).transcript);
      if (index % 6 === 5) await session.compact();
      if (index === 18) await session.restore((await session.checkpoints())[0].checkpointId);
    }
    await session.fork("child");
    await sessions.close();
    expect(transcripts.size).toBe(5);
    expect(await userTexts(dir, "42")).toEqual({ texts: upTo(20), stderr: "" });
    expect((await userTexts(dir, "child")).texts).not.toContain("fact-10");
    rmSync([...transcripts][0] ?? "");
    expect((await userTexts(dir, "42")).stderr).toContain("is gone");
  });

  it("passes over a damaged line, and says so", async () => {
    const { transcript, run } = await chatOf("fact-0");
    appendFileSync(
      transcript,
      '{"type":"mess\n{"type":"message","message":{"role":7,"content":[null]},"timestamp":{}}\n',
    );
    const { code, stdout, stderr } = await run("export");
    expect([code, facts(stdout)]).toEqual([0, ["fact-0"]]);
    expect(stderr).toContain("1 unreadable line");
  });

  it("keeps the link to an entry that was typed in with no id", async () => {
    const dir = tempDir();
    const { sessions, say } = agentIn(dir);
    await say("42", "First");
    const { transcript = "" } = await sessions.open("42").status();
    appendFileSync(transcript, '{"type":"message","message":{"role":"user","content":"By hand"}}\n');
    await say("42", "Last");
    await sessions.close();
    const { stdout } = await cli(["export", "42", "--store", dir]);
    expect(stdout).toContain("By hand");
    expect(stdout).not.toContain("from an earlier point");
  });

  it("ends quietly when its reader leaves", async () => {
    const dir = tempDir();
    const { sessions } = agentIn(dir);
    await sessions.open("42").append(upTo(400).map((fact) => ({ role: "user", content: fact.repeat(500) })));
    await sessions.close();
    const args = ["--import", "tsx", "src/cli/bin.ts", "export", "42", "--store", dir];
    const child = spawn(process.execPath, args, { env: { ...process.env, OPENCLAW_STATE_DIR: tempDir() } });
    child.stdout.once("data", () => child.stdout.destroy());
    expect(await Promise.all([once(child, "exit"), text(child.stderr)])).toEqual([[0, null], ""]);
  });
});

describe("compact", () => {
  it("writes a provisional summary offline, which a running manager's model redoes from the originals", async () => {
    const dir = tempDir();
    let asked = "";
    const llm: Llm = async ({ messages }) => {
      asked += JSON.stringify(messages);
      return { role: "assistant", content: [{ type: "text", text: "## Goal\nA proper summary." }] };
    };
    const { sessions, say } = agentIn(dir, { llm });
    const original = `${"The weather was much as ever. ".repeat(200)}Then it rained.`;
    await say("42", original);
    expect((await cli(["compact", "42", "--store", dir, "--json"])).json()).toMatchObject({
      compacted: true,
      provisional: true,
    });
    await say("42", "And now?");
    const session = sessions.open("42");
    expect(await session.status()).toMatchObject({ provisional: true, compactionCount: 1, messageCount: 2 });
    expect(await session.compact()).toMatchObject({ compacted: true, provisional: false });
    expect(asked).toContain(original);
    await sessions.close();
  });

  it("asks a server, with the model and the focus that were given", async () => {
    const { baseURL, bodies } = await chatServer(() => completion({ content: "## Goal\nThey spoke of invoices." }));
    const { run } = await chatOf(...upTo(3));
    const result = await run(
      "compact",
      "--url",
      baseURL,
      "--model",
      "org/tiny",
      "--instructions",
      "the sums",
      "--json",
    );
    expect(result.json()).toMatchObject({ provisional: false, summary: expect.stringContaining("of invoices") });
    expect(bodies[0].model).toBe("org/tiny");
    expect(JSON.stringify(bodies)).toContain("the sums");
    expect((await run("compact")).stdout).toContain("nothing new");
  });

  it("changes nothing when the server refuses", async () => {
    const { baseURL } = await chatServer(() => ({ status: 401, body: { error: { message: "Bad key" } } }));
    const { dir, run } = await chatOf(...upTo(3));
    const before = snapshot(dir).slice(1);
    const result = await run("compact", "--url", baseURL);
    expect(result).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^threadkeep: COMPACTION_FAILED: .*Bad key\n$/),
    });
    expect(snapshot(dir).slice(1)).toEqual(before);
  });

  it("does not guess a window", async () => {
    const { dir, run } = await chatOf("Hello");
    const { sessions } = agentIn(dir);
    await sessions.open("42").update({ contextTokens: undefined });
    await sessions.close();
    expect(await run("compact")).toMatchObject({ code: 2, stderr: expect.stringContaining("--window") });
    expect((await run("compact", "--window", "16000")).stdout).toContain("Compacted");
  });
});
