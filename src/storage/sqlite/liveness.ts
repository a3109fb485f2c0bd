import { isRunning, isWorkerRunning, type ProcessIdentity, thisProcess } from "../files/processes.js";

/** This process or thread, as the tables name it. */
export const signature = (): string => JSON.stringify(thisProcess());

/** Whether the signer has ended. Silence decides only where the system cannot say, as for another container. */
export function hasEnded(signed: string, isSilent: boolean): boolean {
  const other: ProcessIdentity = JSON.parse(signed);
  const self = thisProcess();
  if (other.host !== self.host) return isSilent;
  if (other.boot && self.boot && other.boot !== self.boot) return true;
  if (other.pidNamespace !== self.pidNamespace) return isSilent;
  if (!isRunning(other.pid, other.starttime)) return true;
  return other.worker !== undefined && !(isWorkerRunning(other.pid, other.worker) ?? !isSilent);
}
