import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface App {
  url: string;
  /** Where it keeps its sessions. */
  dir: string;
  /** What it has written to stderr. */
  errors: string[];
  stop(): Promise<void>;
}

/** Starts the built app on a free port, with an empty store. */
export async function startApp(settings: Record<string, string> = {}): Promise<App> {
  const dir = await mkdtemp(join(tmpdir(), "web-chat-"));
  const env = { ...process.env, MODEL_BASE_URL: "", MODEL_CONTEXT_WINDOW: "", SESSIONS_DIR: dir, ...settings };
  const command = ["node_modules/next/dist/bin/next", "start", "--hostname", "127.0.0.1", "--port", "0"];
  const server = spawn(process.execPath, command, { env });
  const exited = once(server, "exit");
  const errors: string[] = [];
  server.stderr.on("data", (data) => errors.push(String(data)));

  const url = await new Promise<string>((resolve, reject) => {
    server.stdout.on("data", (data) => {
      const address = /http:\/\/127\.0\.0\.1:\d+/.exec(String(data));
      if (address) resolve(address[0]);
    });
    exited.then(() => reject(new Error(`The app did not start. ${errors.join("")}`)));
  });

  async function stop(): Promise<void> {
    server.kill("SIGKILL");
    await exited;
    await rm(dir, { recursive: true });
  }
  return { url, dir, errors, stop };
}
