import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { sharedFile } from "./shared-data.js";

/** The launcher installs llama.cpp on first use, so these tests run only when asked for. */
function findLauncher(): string | undefined {
  if (process.env.THREADKEEP_LLAMA) return sharedFile("tools/llama-server");
  process.stderr.write("Skipping the tests against a real llama.cpp server: set THREADKEEP_LLAMA=1 to run them.\n");
  return undefined;
}

export const llamaLauncher = findLauncher();

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Starts a llama.cpp server on loopback for the length of the test, and gives its base URL. */
export async function startLlama(contextWindow: number): Promise<string> {
  const port = await freePort();
  const server = spawn(llamaLauncher ?? "", [String(port), String(contextWindow)], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  onTestFinished(() => void server.kill("SIGKILL"));
  let log = "";
  server.stderr.on("data", (data) => {
    log = (log + data).slice(-2000);
  });
  while (server.exitCode === null && server.signalCode === null) {
    const health = await fetch(`http://127.0.0.1:${port}/health`).catch(() => undefined);
    if (health?.ok) return `http://127.0.0.1:${port}/v1`;
    await setTimeout(200);
  }
  throw new Error(`llama-server did not start:\n${log}`);
}
