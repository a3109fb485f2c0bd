import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { chownSync } from "node:fs";
import { join } from "node:path";
import { check, each, inTempDir, type Path, type Timing } from "./timing.js";

const BIN = process.env.THREADKEEP_POSTGRES_BIN;

/** A server of our own, which listens only on a socket in its temporary folder. */
export function withServer(work: (host: string) => Promise<void>): Promise<void> {
  return inTempDir(async (dir) => {
    // PostgreSQL refuses to run as root.
    const id = (flag: string): number => Number(execFileSync("id", [flag, "nobody"]));
    const user = process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
    if (user) chownSync(dir, user.uid, user.gid);
    const run = (program: string, ...args: string[]): unknown =>
      execFileSync(join(BIN ?? "", program), ["-D", "data", ...args], { cwd: dir, ...user });
    run("initdb", "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync");
    run("pg_ctl", "start", "-w", "-l", "log", "-o", `-h '' -p 5432 -k ${dir}`);
    await work(dir).finally(() => run("pg_ctl", "stop", "-w", "-m", "immediate"));
  });
}

export const hasPostgres = Boolean(BIN);

export const postgres: Path = {
  name: "postgres",
  usual: 10,
  unit: "turns",
  run: (size, note) =>
    withServer(async (host) => {
      const workers = [0, 1].map(() => fork(new URL("./postgres-worker.ts", import.meta.url), [host]));
      const exits = workers.map((worker) => once(worker, "exit"));
      /** Each worker takes its share of the turns in its session, all at once. The CPU time leaves out the server's. */
      const perTurn = async (count: number, ...targets: string[]): Promise<Timing> => {
        const started = performance.now();
        const asked = workers.slice(0, targets.length).map(async (worker, at): Promise<number> => {
          worker.send({ target: targets[at], count: count / targets.length });
          const [cpu] = await Promise.race([once(worker, "message"), exits[at]?.then(() => []) ?? []]);
          check(cpu !== undefined, "the worker to answer");
          return cpu;
        });
        const cpu = (await Promise.all(asked)).reduce((sum, used) => sum + used);
        return each({ wall: performance.now() - started, cpu }, count);
      };
      try {
        await perTurn(20, "warm-up-1", "warm-up-2");
        note("a turn, one worker", await perTurn(size, "alone"));
        note("a turn, two workers in two sessions", await perTurn(size, "left", "right"));
        note("a turn, two workers in one session", await perTurn(size, "shared", "shared"));
      } finally {
        for (const worker of workers) worker.kill();
        await Promise.all(exits);
      }
    }),
};
