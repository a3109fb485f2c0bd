import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";

/** Tells a process from every other, past or present. Only Linux gives the optional parts. */
export interface ProcessIdentity {
  host: string;
  boot?: string;
  pidNamespace?: string;
  pid: number;
  /** In clock ticks since boot. */
  starttime?: number;
}

function fromProc<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function statusOf(pid: number): { zombie: boolean; starttime: number } | undefined {
  const line = fromProc(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  // The command's name comes in parentheses and may hold anything; fields 3 and 22 follow it.
  const fields = line?.slice(line.lastIndexOf(")") + 2).split(" ");
  return fields && { zombie: fields[0] === "Z", starttime: Number(fields[19]) };
}

let identity: ProcessIdentity | undefined;

export function thisProcess(): ProcessIdentity {
  identity ??= {
    host: hostname(),
    boot: fromProc(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()),
    pidNamespace: fromProc(() => readlinkSync("/proc/self/ns/pid")),
    pid: process.pid,
    starttime: statusOf(process.pid)?.starttime,
  };
  return identity;
}

export const isPid = (value: unknown): value is number => Number.isInteger(value) && (value as number) > 0;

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
