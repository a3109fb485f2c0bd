import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Stage } from "../stage.js";
import { type Case, type ContenderName, contendersIn } from "./cases.js";
import type { JobInput, Round } from "./jobs.js";
import type { Recording } from "./recording.js";
import { askOnce, startWorker, type Worker } from "./start-worker.js";

type Run = Case & { recording: Recording };

export type Results = Map<ContenderName, Round>;

/** A contender that takes longer than this over a case sits out the remaining rounds, once it has three timings. */
const BUDGET_MS = 6000;

function inputOf(stage: Stage, { history, rows = 0, recording }: Run, contender: ContenderName): JobInput {
  const data = Object.entries({ recording, ...history, rows }).flat();
  return { dir: join(stage.dir, "data", data.join("-"), contender), rows, transcript: "", recording };
}

/** Writes the data in processes of its own, so that it is in no profile and warms nothing. Cases may share it. */
async function prepare(stage: Stage, item: Run): Promise<void> {
  let transcript = "";
  for (const name of contendersIn(item)) {
    const input = { ...inputOf(stage, item, name), transcript };
    if (existsSync(input.dir)) continue;
    mkdirSync(input.dir, { recursive: true });
    if (item.rows) await askOnce(stage, name, { job: "writeRows", input });
    if (!item.history) continue;
    if (name !== "threadkeep") await askOnce(stage, name, { job: "copyHistory", input });
    else {
      const reply = await askOnce(stage, name, {
        job: "writeHistory",
        dir: input.dir,
        size: item.history,
        recording: item.recording,
      });
      transcript = reply.transcript ?? "";
    }
  }
  // Otherwise the first fsync that is timed would pay for all of it.
  execFileSync("sync");
}

/** The contenders take turns round by round, so that a slow moment of the machine falls on all of them. */
export async function measure(stage: Stage, item: Run, ourNodeFlags: string[]): Promise<Results> {
  await prepare(stage, item);
  const flagsOf = (name: ContenderName): string[] => (name === "threadkeep" ? ourNodeFlags : []);
  const workers = new Map<ContenderName, Worker>();
  const spent = new Map<ContenderName, number>();
  const results: Results = new Map();

  for (let index = 0; index < item.warmUp + item.rounds; index++) {
    for (const name of index % 2 ? contendersIn(item).reverse() : contendersIn(item)) {
      const times = results.get(name)?.times ?? [];
      const before = spent.get(name) ?? 0;
      if (before > BUDGET_MS && times.length >= 3) continue;

      const worker = workers.get(name) ?? startWorker(stage, name, flagsOf(name));
      const { round, importTime } = await worker.ask({ job: item.job, input: inputOf(stage, item, name) });
      if (item.warmUp > 0) workers.set(name, worker);
      else await worker.stop();
      if (!round) continue;

      const taken = round.times.map((time) => (item.withImport ? time + importTime : time));
      spent.set(name, before + taken.reduce((sum, time) => sum + time));
      // A contender that is about to sit out cannot afford the whole warm-up.
      if (index >= item.warmUp || before > BUDGET_MS / 2) results.set(name, { ...round, times: [...times, ...taken] });
    }
  }
  for (const worker of workers.values()) await worker.stop();
  return results;
}
