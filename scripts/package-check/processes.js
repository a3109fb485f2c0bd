import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

/** Resolves to what the command printed. */
export async function run([command, ...args], cwd) {
  return (await promisify(execFile)(command, args, { cwd, timeout: 300_000 })).stdout;
}

/** Starts a server for the length of test `t`, and resolves to a way to post to it. `port` finds that in its output. */
export async function serve(t, [command, ...args], port) {
  const server = spawn(command, args, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(server, "exit");
  t.after(() => server.kill("SIGKILL") && exited);
  for await (const line of createInterface(server.stdout)) {
    const found = port.exec(line)?.[1];
    if (found) return (path) => post(`http://127.0.0.1:${found}${path}`);
  }
  throw new Error(`${command} ended before it listened.`);
}

async function post(url) {
  const response = await fetch(url, { method: "POST", signal: AbortSignal.timeout(60_000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return response.json();
}
