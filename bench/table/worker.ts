// One contender's process. It loads the contender named on the command line, and runs the jobs that it is sent.
import type { Contender } from "./contender.js";
import type { History } from "./history.js";
import { type JobInput, type JobName, jobs, type Round } from "./jobs.js";
import type { Recording } from "./recording.js";

export type Request =
  { job: JobName; input: JobInput } | { job: "writeHistory"; dir: string; size: History; recording?: Recording };

export interface Reply {
  /** How long the contender's modules took to load. */
  importTime: number;
  round?: Round;
  transcript?: string;
}

const start = performance.now();
const { contender }: { contender: Contender } = await import(new URL(`${process.argv[2]}.js`, import.meta.url).href);
const importTime = performance.now() - start;

async function answer(request: Request): Promise<Reply> {
  if (request.job !== "writeHistory") return { importTime, round: await jobs[request.job](contender, request.input) };
  const { writeHistory } = await import("./history.js");
  return { importTime, transcript: await writeHistory(request.dir, request.size, request.recording) };
}

process.on("message", async (request: Request | "stop") => {
  if (request === "stop") process.exit();
  process.send?.(await answer(request));
});
