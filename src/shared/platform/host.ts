import { setMaxListeners } from "node:events";

export const environment = (): Record<string, string | undefined> => process.env;

export const workingFolder = (): string => process.cwd();

export const processId = (): number => process.pid;

export const warn = (message: string): void => process.emitWarning(message, "ThreadkeepWarning");

/** Node warns of a leak when many listen to one signal. */
export const allowManyListeners = (signal: AbortSignal): void => setMaxListeners(0, signal);

/** They share one listener, of which Node would otherwise warn too. */
const exitWork = new Set<() => void>();

function doExitWork(): void {
  for (const work of exitWork) work();
}

/** Runs `work` as the process exits, unless the function that this gives is called first. */
export function atExit(work: () => void): () => void {
  if (exitWork.size === 0) process.on("exit", doExitWork);
  exitWork.add(work);
  return () => {
    exitWork.delete(work);
    if (exitWork.size === 0) process.off("exit", doExitWork);
  };
}
