import { setMaxListeners } from "node:events";

export const environment = (): Record<string, string | undefined> => process.env;

export const workingFolder = (): string => process.cwd();

export const processId = (): number => process.pid;

export const warn = (message: string): void => process.emitWarning(message, "ThreadkeepWarning");

/** Node warns of a leak when many listen to one signal. */
export const allowManyListeners = (signal: AbortSignal): void => setMaxListeners(0, signal);
