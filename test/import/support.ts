import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import zlib from "node:zlib";
import {
  createSessionManager,
  type ModelMessage,
  type SessionManagerOptions,
  type Storage,
  type Target,
} from "threadkeep";
import { tempDir } from "../support/temp-dir.js";

const FIXTURES = fileURLToPath(new URL("../fixtures/import", import.meta.url));
export const canReadOpenClaw = "zstdDecompressSync" in zlib;
export const databaseIn = (state: string, agent = "main") =>
  join(state, "agents", agent, "agent", "openclaw-agent.sqlite");

export function copyOf(name: "pi" | "openclaw"): string {
  const dir = join(tempDir(), name);
  cpSync(join(FIXTURES, name), dir, { recursive: true });
  for (const path of name === "openclaw" ? [databaseIn(dir), databaseIn(dir, "work")] : []) {
    writeFileSync(path, zlib.gunzipSync(readFileSync(`${path}.gz`)));
    rmSync(`${path}.gz`);
  }
  return dir;
}

type Said = { role: string; content?: unknown; summary?: string };

export const contextsOf = (name: string): Record<string, Said[]> =>
  JSON.parse(readFileSync(join(FIXTURES, `${name}-contexts.json`), "utf8"));

/** Runs a turn a year from now, and gives what the model was sent before its input. */
export async function sentBefore(storage: Storage, target: Target, options: Partial<SessionManagerOptions> = {}) {
  const model = { id: "anthropic/claude", contextWindow: 200_000 };
  const now = () => Math.max(Date.now(), Date.UTC(2027, 1)) + 365 * 86_400_000;
  const sessions = createSessionManager({ storage, model, llm: "offline", memoryFlush: false, now, ...options });
  let sent: ModelMessage[] = [];
  await sessions.turn(target, "And now?", (session) =>
    session.step(async ({ messages }) => {
      sent = messages.slice(0, -1);
      return { role: "assistant", content: [{ type: "text", text: "Noted." }] };
    }),
  );
  await sessions.close();
  return sent;
}

/** Roles and contents. Each program has its own words around a summary. */
export function gist(messages: Said[]) {
  return messages.map(({ role, content, summary }) => {
    const blocks =
      typeof content === "string" ? [{ type: "text", text: content }] : (content as Array<{ text?: string }>);
    const summarised = summary ?? /<summary>\s*(.*?)\s*<\/summary>/s.exec(blocks[0]?.text ?? "")?.[1];
    return summarised ?? { role, blocks };
  });
}

/** A storage that fails at its nth write, as if the process had ended there. */
export function failingAt(storage: Storage, nth: number): Storage {
  let writes = 0;
  const count = () => {
    if (++writes >= nth) throw new Error("Killed.");
  };
  return {
    ...storage,
    async writeLog(...args) {
      count();
      return storage.writeLog(...args);
    },
    async updateRow(...args) {
      count();
      return storage.updateRow(...args);
    },
  };
}

export async function contentsOf(storage: Storage) {
  const logs: Record<string, string[]> = {};
  for (const { name } of await storage.listLogs())
    for await (const batch of storage.readLog(name))
      logs[name] = [...(logs[name] ?? []), ...batch.map(({ text }) => text)];
  return { rows: Object.fromEntries(await storage.listRows()), logs };
}
