// Works on two chats at once until it is killed, and prints what it starts and what is acknowledged.
import { writeSync } from "node:fs";
import { nodeFileSystem } from "threadkeep";
import { intercept } from "../storage/intercept.js";
import { type Operation, openFolder, perform } from "./workload.js";

export interface Orders {
  dir: string;
  round: number;
  /** For each chat, the operations to repeat. */
  plans: Operation[][];
  /** It kills itself at this file operation, in the middle if that is a write. */
  dieAt: number;
}

const { dir, round, plans, dieAt }: Orders = JSON.parse(process.argv[2]);
let count = 0;
const fs = intercept(nodeFileSystem(), (name, args, run) => {
  if (++count !== dieAt) return run(...args);
  if (name === "write") run(args[0], (args[1] as Buffer).subarray(0, (args[1] as Buffer).length / 2));
  return process.kill(process.pid, "SIGKILL");
});
const folder = openFolder(dir, fs);

plans.forEach(async (plan, chat) => {
  for (let index = 0; ; index++) {
    const step = { chat: `chat${chat}`, operation: plan[index % plan.length], label: `r${round}c${chat}n${index}` };
    await perform(folder, step, (report) => writeSync(1, `${JSON.stringify(report)}\n`));
  }
});
