// Runs one job in a process of its own, and prints its result as JSON.
import { fill } from "./fill.js";
import { cleanUp, timeRows } from "./rows.js";
import { converse, timeScreenshots } from "./screenshots.js";

const JOBS = { fill, timeRows, cleanUp, converse, timeScreenshots };
export type Jobs = typeof JOBS;

const [name, values]: [keyof Jobs, never[]] = JSON.parse(process.argv[2] ?? "");
const job: (...values: never[]) => Promise<unknown> = JOBS[name];
process.stdout.write(JSON.stringify((await job(...values)) ?? null), () => process.exit());
