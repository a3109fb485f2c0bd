import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createSessionManager, type SessionManagerOptions, type Target } from "threadkeep";
import { runCli } from "../../src/cli/program.js";
import type { Io } from "../../src/cli/shared/io.js";
import { tempDir } from "../support/temp-dir.js";

/** Runs the command line in this process, with an empty home folder unless `env` names one. */
export async function cli(argv: string[], { env = {}, isTTY = false }: { env?: Io["env"]; isTTY?: boolean } = {}) {
  const text = { stdout: "", stderr: "" };
  const output = (name: keyof typeof text) => ({
    isTTY,
    write(chunk: string) {
      text[name] += chunk;
    },
  });
  const code = await runCli(argv, {
    stdout: output("stdout"),
    stderr: output("stderr"),
    env: { HOME: tempDir(), ...env },
    signal: new AbortController().signal,
  });
  return { code, ...text, json: () => JSON.parse(text.stdout) };
}

/** A manager on a folder, and `say`, which runs a turn with a fixed answer. Close it before comparing files. */
export function agentIn(dir: string | undefined, options: Partial<SessionManagerOptions> = {}) {
  const model = { id: "test/small", contextWindow: 32_000 };
  const sessions = createSessionManager({ dir, model, llm: "offline", ...options });
  const say = (target: Target, text: string, answer = "Noted.") =>
    sessions.turn(target, text, (session) =>
      session.step(async () => ({ role: "assistant", content: [{ type: "text", text: answer }] })),
    );
  return { sessions, say };
}

/** Everything under a folder with its time and content, to show that a command changed nothing. */
export function snapshot(dir: string) {
  return [".", ...readdirSync(dir, { recursive: true, encoding: "utf8" }).sort()].map((name) => {
    const stat = statSync(join(dir, name));
    return [name, stat.mtimeMs, stat.isFile() ? readFileSync(join(dir, name), "utf8") : null];
  });
}
