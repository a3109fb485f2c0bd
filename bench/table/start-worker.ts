import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Stage } from "../stage.js";
import type { Reply, Request } from "./worker.js";

export interface Worker {
  ask(request: Request): Promise<Reply>;
  stop(): Promise<void>;
}

export function startWorker(stage: Stage, contender: string, nodeFlags: string[] = []): Worker {
  const child = fork(join(stage.dir, "bench/worker.js"), [contender], {
    execPath: stage.node,
    execArgv: ["--disable-warning=ExperimentalWarning", ...nodeFlags],
  });
  const exited = once(child, "exit");
  return {
    async ask(request) {
      child.send(request);
      const reply = await Promise.race([once(child, "message"), exited.then(() => undefined)]);
      if (!reply) throw new Error(`${contender} failed in the job "${request.job}".`);
      return reply[0];
    },
    async stop() {
      child.send("stop");
      await exited;
    },
  };
}

/** Sends one request to a new process. */
export async function askOnce(stage: Stage, contender: string, request: Request, nodeFlags?: string[]): Promise<Reply> {
  const worker = startWorker(stage, contender, nodeFlags);
  const reply = await worker.ask(request);
  await worker.stop();
  return reply;
}
