import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileStorage, type ModelMessage, type Target, textOf } from "threadkeep";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import type { HarnessOptions } from "../support/harness.js";
import { lifecycle } from "../support/lifecycle.js";

const peers = process.env.THREADKEEP_PEERS;
const SKIPPED = "needs OpenClaw: set THREADKEEP_PEERS to the folder that scripts/install-peers.sh prints";

const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
const usage = { input: 10, output: 5, cacheRead: 0, cacheWrite: 0, totalTokens: 15, cost };
const model = { api: "openai-completions", provider: "test", model: "model", usage };

/** Steps for OpenClaw's SessionManager: a method and its arguments. */
export const message = (fields: object) => ["appendMessage", { timestamp: Date.now(), ...fields }];
export const user = (content: unknown) => message({ role: "user", content });
export const answer = (content: object[], stopReason = "stop") =>
  message({ role: "assistant", content, stopReason, ...model });
export const assistant = (text: string) => answer([{ type: "text", text }]);

/** Messages as a model gets them, but for the wording around a summary, which is each side's own. */
export const comparable = (messages: ModelMessage[]) =>
  messages.map(({ role, content, toolCallId, isError }) => ({
    role,
    toolCallId,
    isError,
    content: (typeof content === "string" ? [{ type: "text", text: content }] : content).map((block) => {
      const summary = role === "user" && /^[^\n]+\n+<summary>\n(.*?)\n?<\/summary>$/s.exec(block.text ?? "");
      return summary ? { summary: summary[1] } : block;
    }),
  }));

export const textsOf = (messages: ModelMessage[]) => messages.map(textOf);

/** Starts one OpenClaw process for a test file. The function that it returns makes a folder for both sides to use. */
export function useOpenClaw() {
  let home: string;
  let child: ChildProcess | undefined;

  async function reply() {
    const done = new AbortController();
    const exit = once(child, "exit", done).then(([code]) => [{ error: `OpenClaw exited with code ${code}` }]);
    const [{ result, error }] = await Promise.race([once(child, "message", done), exit]).finally(() => done.abort());
    if (error) throw new Error(error);
    return result;
  }

  beforeEach(({ skip }) => skip(!peers, SKIPPED));
  beforeAll(async () => {
    if (!peers) return;
    home = mkdtempSync(join(tmpdir(), "threadkeep-openclaw-"));
    child = fork(new URL("./peer.mjs", import.meta.url), [join(peers, "openclaw")], {
      execPath: join(peers, "node/bin/node"),
      execArgv: [],
      cwd: home,
      env: { HOME: home, OPENCLAW_STATE_DIR: home, TMPDIR: home },
    });
    await reply();
  });
  afterAll(async () => {
    if (child?.connected) await Promise.all([once(child, "exit"), child.disconnect()]);
    if (home) rmSync(home, { recursive: true, force: true });
  });

  return (options: HarnessOptions = {}, session = {}) => {
    const dir = join(mkdtempSync(join(home, "state-")), "agents/main/sessions");
    mkdirSync(dir, { recursive: true });

    /** Calls one of the functions of peer.mjs on this folder. */
    function theirs(name: string, ...args: unknown[]) {
      child?.send({ name, args: [join(dir, "sessions.json"), ...args] });
      return reply();
    }

    /** Runs a new manager on the folder and closes it. Its clock is real, since OpenClaw removes old rows. */
    async function ours<T>(work: (kit: ReturnType<typeof lifecycle>) => Promise<T>, more: HarnessOptions = {}) {
      const settings = { storage: fileStorage({ dir }), now: Date.now, ...options, ...more };
      const kit = lifecycle({ reset: { mode: "off" }, ...session }, settings);
      const result = await work(kit);
      await kit.sessions.close();
      return result;
    }

    async function contexts(target: Target, key: string) {
      const { messages } = await ours(({ sessions }) => sessions.open(target).context());
      return { here: messages, there: (await theirs("context", key)) as ModelMessage[] };
    }

    async function expectSameContext(target: Target, key: string) {
      const { here, there } = await contexts(target, key);
      expect(comparable(there)).toEqual(comparable(here));
      return textsOf(here);
    }

    /** Both sides see one context, and still do after a turn there and a turn here. Gives the texts at the start. */
    async function expectRoundTrip(target: Target, key: string) {
      const before = await expectSameContext(target, key);
      await theirs("play", key, [user("Asked there."), assistant("Answered there.")]);
      await theirs("patch", key, { label: "Seen there" });
      await ours(({ send }) => send(target, "Asked here."));
      const added = ["Asked there.", "Answered there.", "Asked here.", "OK."];
      expect(await expectSameContext(target, key)).toEqual([...before, ...added]);
      expect(await theirs("row", key)).toMatchObject({ label: "Seen there" });
      return before;
    }

    return { dir, theirs, ours, contexts, expectRoundTrip };
  };
}
