// Many sessions taking many turns in one process, while its memory, open files and event loop are watched.
import { readdirSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Llm } from "threadkeep";
import { instantLlm, openManager, toolTurn } from "../contenders/threadkeep.js";
import { figure, printHeading, printRow } from "../markdown.js";
import { median } from "../statistics.js";
import { question } from "../workload.js";

export interface SoakOptions {
  dir: string;
  sessions: number;
  turns: number;
  concurrency: number;
  /** How long the model takes, in milliseconds. */
  latency: number;
}

interface Sample {
  /** The share of the turns that was done. */
  progress: number;
  megabytes: number;
  files: number;
}

const options: SoakOptions = JSON.parse(process.argv[2] ?? "");
const manager = openManager(options.dir);
const llm: Llm =
  options.latency === 0 ? instantLlm : (request) => sleep(options.latency).then(() => instantLlm(request));
const [delayOverall, delayLately] = [
  monitorEventLoopDelay({ resolution: 1 }),
  monitorEventLoopDelay({ resolution: 1 }),
];
const samples: Sample[] = [];
let started = 0;
let done = 0;
let reported = { done, samples: 0, at: performance.now() };

function sample(): void {
  const megabytes = process.memoryUsage.rss() / 1e6;
  samples.push({ progress: done / options.turns, megabytes, files: readdirSync("/dev/fd").length });
}

const peak = (among: Sample[], of: keyof Sample): number => among.reduce((most, each) => Math.max(most, each[of]), 0);

function reportProgress(): void {
  sample();
  const lately = samples.slice(reported.samples);
  const rate = ((done - reported.done) / (performance.now() - reported.at)) * 1000;
  const heap = process.memoryUsage().heapUsed / 1e6;
  const figures = [rate, peak(lately, "megabytes"), heap, peak(lately, "files"), delayLately.percentile(99) / 1e6];
  printRow([done.toLocaleString("en-US"), ...figures.map((value) => figure(value))]);
  delayLately.reset();
  reported = { done, samples: samples.length, at: performance.now() };
}

/** The sessions take turns in rotation, which is the worst order for a cache. */
async function takeTurns(): Promise<void> {
  while (started < options.turns) {
    const turn = started++;
    await toolTurn(manager, `chat-${turn % options.sessions}`, question(turn), llm);
    if (++done % Math.ceil(options.turns / 10) === 0) reportProgress();
    else if (done % 50 === 0) sample();
  }
}

function memoryBetween(from: number, to: number): number {
  return median(samples.filter(({ progress }) => progress > from && progress <= to).map((each) => each.megabytes));
}

function printVerdict(name: string, value: number, limit: number): void {
  printRow([name, figure(value), `under ${limit}`, value < limit ? "yes" : "no"]);
}

const { sessions, turns, concurrency, latency } = options;
console.log(`${sessions} sessions, ${turns} turns, ${concurrency} at a time, with a model that takes ${latency} ms.`);
printHeading(["Turns", "Turns a second", "Peak resident MB", "Heap MB", "Peak open files", "Loop delay p99, ms"]);
delayOverall.enable();
delayLately.enable();
await Promise.all(Array.from({ length: concurrency }, takeTurns));
delayOverall.disable();
const stored = (await manager.list()).length;
await manager.close();
if (stored !== Math.min(sessions, turns)) throw new Error(`The store has ${stored} sessions.`);

const drift = (memoryBetween(0.8, 1) / memoryBetween(0.4, 0.6) - 1) * 100;
printHeading(["Measure", "Result", "Target", "Met"]);
printVerdict("Peak resident memory, MB", peak(samples, "megabytes"), 300);
printVerdict("Growth of memory from the middle fifth of the run to the last, %", drift, 10);
// A running turn may hold a transcript and a lock.
printVerdict("Peak open files", peak(samples, "files"), 2 * concurrency + 100);
printVerdict("Event-loop delay at p99, ms", delayOverall.percentile(99) / 1e6, 20);
