import { lazy } from "../../shared/memo.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { processId } from "../../shared/platform/host.js";
import type * as node from "./processes.js";

// No other process can be seen from here. Each isolate is a host of its own, and so others' locks are judged by age.

export const thisProcess: typeof node.thisProcess = lazy(() => ({ host: randomUUID(), pid: processId() }));

export const isRunning: typeof node.isRunning = () => true;

export const isWorkerRunning: typeof node.isWorkerRunning = () => undefined;
