import { setImmediate } from "node:timers";
import { setImmediate as immediate } from "node:timers/promises";

/** Calls back once the timers and I/O that are waiting have had their turn. */
export const onNextLoop = (callback: () => void): void => void setImmediate(callback);

export const yieldToLoop = (): Promise<void> => immediate();
