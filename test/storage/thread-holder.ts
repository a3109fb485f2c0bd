import { parentPort, workerData } from "node:worker_threads";
import { createSessionManager } from "threadkeep";

// A worker thread that stays in a turn on the chat "k" until it is told what to do there.
const sessions = createSessionManager({
  dir: workerData.dir,
  model: { id: "test/model", contextWindow: 8000 },
  llm: "offline",
  tokenCounter: (text) => text.length,
});
await sessions.begin("k", "Hello");
parentPort?.on("message", (order: "throw" | "exit" | "fill its heap" | "block") => {
  if (order === "throw") throw new Error("The tool crashed.");
  if (order === "exit") process.exit(1);
  if (order === "fill its heap") for (const kept: number[][] = []; ; ) kept.push(new Array(10_000).fill(0));
  parentPort?.postMessage("blocking");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
});
parentPort?.postMessage("holding");
