import { execFileSync, spawnSync } from "node:child_process";
import { cpus, loadavg, totalmem, type } from "node:os";
import { join } from "node:path";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { PARTS, printScale, type ScaleOptions, STORAGES } from "./scale/index.js";
import type { SoakOptions } from "./soak/index.js";
import { buildStage, node24, root } from "./stage.js";
import { CASES } from "./table/cases.js";
import { printTable, TABLE_PROGRAMS } from "./table/index.js";
import { RECORDINGS, type Recording } from "./table/recording.js";

const program: Command = new Command("npm run bench --").option(
  "--cpu-prof",
  "write a profile of Threadkeep's process to temp/profiles/<name>.cpuprofile",
);

function nodeFlags(name: string): string[] {
  if (!program.opts().cpuProf) return [];
  return ["--cpu-prof", `--cpu-prof-dir=${join(root, "temp/profiles")}`, `--cpu-prof-name=${name}.cpuprofile`];
}

function printMachine(node: string = node24()): void {
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  const memory = Math.round(totalmem() / 2 ** 30);
  console.log(
    `Node ${version}, ${type()}, ${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${memory} GB of memory.`,
  );
  const [load = 0] = loadavg();
  if (load > cpus().length / 2) console.error(`The load average is ${load.toFixed(1)}, so expect noisy figures.`);
}

function runNode(name: string, args: string[], node: string = node24()): void {
  process.exitCode = spawnSync(node, [...nodeFlags(name), ...args], { stdio: "inherit" }).status ?? 1;
}

function atLeast(least: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (!Number.isInteger(value) || value < least) throw new InvalidArgumentError(`Give a whole number from ${least}.`);
    return value;
  };
}

const names = CASES.map(({ name }) => name).join(", ");

program
  .description("Times Threadkeep against its peers.")
  .argument("[filters...]", `run the rows whose name contains one of these: ${names}`)
  .addOption(
    new Option("--recordings <names...>", "whose messages to use").choices(RECORDINGS).default([RECORDINGS[0]]),
  )
  .action(async (filters: string[], { recordings }: { recordings: Recording[] }) => {
    const unknown = filters.find((filter) => !CASES.some(({ name }) => name.includes(filter)));
    if (unknown) program.error(`No row's name contains "${unknown}". The rows are ${names}.`);
    const cases = CASES.filter(({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)));
    printMachine();
    const stage = await buildStage(TABLE_PROGRAMS);
    for (const recording of recordings) await printTable(stage, cases, recording, nodeFlags);
  });

program
  .command("soak")
  .description("watch memory, open files and the event loop while many sessions take many turns")
  .option("--sessions <count>", "how many sessions", atLeast(1), 10_000)
  .option("--turns <count>", "how many turns in all (default: ten for each session)", atLeast(10))
  .option("--concurrency <count>", "how many turns at a time", atLeast(1), 200)
  .option("--latency <ms>", "how long the model takes", atLeast(0), 0)
  .option("--node24", "run on the peers' Node 24, and not on this one")
  .action(async (given: Omit<SoakOptions, "dir" | "turns"> & { turns?: number; node24?: boolean }) => {
    const node = given.node24 ? node24() : process.execPath;
    printMachine(node);
    const { dir } = await buildStage({ soak: "bench/soak/index.ts" });
    const options: SoakOptions = { turns: given.sessions * 10, ...given, dir: join(dir, "sessions") };
    runNode("soak", [join(dir, "bench/soak.js"), JSON.stringify(options)], node);
  });

program
  .command("paths")
  .description("time the other paths, at the usual size and at ten times that")
  .argument("[filters...]", "run the paths whose name contains one of these")
  .action((filters: string[]) => {
    printMachine();
    runNode("paths", ["--import", "tsx", join(root, "bench/paths/index.ts"), ...filters]);
  });

program
  .command("scale")
  .description("compare a large store with a small one, and a chat of screenshots with one of text, in a 256 MB heap")
  .addArgument(new Argument("[parts...]", "what to compare (default: both)").choices(PARTS))
  .addOption(new Option("--storages <names...>", "where").choices(STORAGES).default(STORAGES))
  .option("--few <count>", "rows in the small store", atLeast(1), 1000)
  .option("--many <count>", "rows in the large store", atLeast(1), 1_000_000)
  .option("--screenshots <count>", "screenshots of 1 MB", atLeast(1), 1000)
  .option("--samples <count>", "timings for each median", atLeast(1), 21)
  .action(async (parts: string[], options: ScaleOptions) => {
    printMachine();
    await printScale(parts.length > 0 ? parts : PARTS, options, nodeFlags);
  });

program
  .command("recall")
  .description("measure how much of what was said comes back, at what cost and how quickly")
  .addArgument(new Argument("[parts...]", "what to measure (default: all)").choices(["quality", "bill", "speed"]))
  .action((parts: string[]) => {
    printMachine();
    runNode("recall", ["--import", "tsx", join(root, "bench/recall/index.ts"), ...parts]);
  });

await program.parseAsync();
