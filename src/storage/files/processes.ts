import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { isMainThread } from "node:worker_threads";
import { isObject } from "../../shared/json.js";
import { isPid } from "./pid.js";

/** Tells a process from every other, past or present. Only Linux gives the optional parts. */
export interface ProcessIdentity {
  host: string;
  boot?: string;
  pidNamespace?: string;
  pid: number;
  /** In clock ticks since boot. */
  starttime?: number;
  /** Present in a worker thread on any system, since one can end while its process goes on. */
  worker?: { tid?: number; starttime?: number };
}

interface Status {
  zombie: boolean;
  starttime: number;
}

function fromProc<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** `task` is the folder of a process or a thread under `/proc`. */
function readStatus(task: string): Status {
  const line = readFileSync(`/proc/${task}/stat`, "utf8");
  // The command's name comes in parentheses and may hold anything; fields 3 and 22 follow it.
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ");
  return { zombie: fields[0] === "Z", starttime: Number(fields[19]) };
}

const statusOf = (pid: number): Status | undefined => fromProc(() => readStatus(String(pid)));

function thisThread(): ProcessIdentity["worker"] {
  const task = readlinkSync("/proc/thread-self");
  const [pid, , tid] = task.split("/").map(Number);
  // A `/proc` of another pid namespace gives numbers under which nobody would find us.
  return pid === process.pid ? { tid, starttime: readStatus(task).starttime } : undefined;
}

let identity: ProcessIdentity | undefined;

export function thisProcess(): ProcessIdentity {
  identity ??= {
    host: hostname(),
    boot: fromProc(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()),
    pidNamespace: fromProc(() => readlinkSync("/proc/self/ns/pid")),
    pid: process.pid,
    starttime: statusOf(process.pid)?.starttime,
    worker: isMainThread ? undefined : (fromProc(thisThread) ?? {}),
  };
  return identity;
}

/** Whether a process of this pid namespace still runs. The start time exposes a reused pid. */
export function isRunning(pid: number, starttime: unknown): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EPERM") return false;
  }
  const status = statusOf(pid);
  return !status || (!status.zombie && (typeof starttime !== "number" || starttime === status.starttime));
}

/** Whether a worker thread of a running process still runs, or `undefined` if the system does not say. */
export function isWorkerRunning(pid: number, worker: unknown): boolean | undefined {
  if (!isObject(worker) || !isPid(worker.tid)) return undefined;
  try {
    return readStatus(`${pid}/task/${worker.tid}`).starttime === worker.starttime;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // `/proc` may hide another user's process, so a thread is gone only if its process can be seen.
    return (code === "ENOENT" || code === "ESRCH") && statusOf(pid) ? false : undefined;
  }
}
