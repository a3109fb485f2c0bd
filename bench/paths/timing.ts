import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { median as middleOf } from "../statistics.js";

/** Milliseconds by the clock, and of CPU. */
export interface Timing {
  wall: number;
  cpu: number;
}

export type Note = (label: string, timing: Timing) => void;

/** Work that shares a set-up. It is run at its usual size and at ten times that. */
export interface Path {
  name: string;
  usual: number;
  unit: string;
  run(size: number, note: Note): Promise<void>;
}

export async function timed(work: () => unknown): Promise<Timing> {
  const [started, used] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(used);
  return { wall: performance.now() - started, cpu: (user + system) / 1000 };
}

export function medianOf(timings: readonly Timing[]): Timing {
  const middle = (of: keyof Timing): number => middleOf(timings.map((timing) => timing[of]));
  return { wall: middle("wall"), cpu: middle("cpu") };
}

export async function median(runs: number, work: (run: number) => unknown): Promise<Timing> {
  const timings: Timing[] = [];
  for (let run = 0; run < runs; run++) timings.push(await timed(() => work(run)));
  return medianOf(timings);
}

export const each = ({ wall, cpu }: Timing, count: number): Timing => ({ wall: wall / count, cpu: cpu / count });

/** Stops the run if the work that was timed did not do its job. */
export function check(holds: unknown, what: string): void {
  if (!holds) throw new Error(`The benchmark expected ${what}.`);
}

export async function inTempDir(work: (dir: string) => Promise<void>): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), "threadkeep-paths-"));
  await work(dir).finally(() => rm(dir, { recursive: true, force: true }));
}
