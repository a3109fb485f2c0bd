import { execFileSync, spawnSync } from "node:child_process";
import { cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { buildStage, root, type Stage } from "./stage.js";
import { CASES } from "./table/cases.js";
import { printTable, TABLE_PROGRAMS } from "./table/index.js";

const program: Command = new Command("npm run bench --").option(
  "--cpu-prof",
  "write a profile of Threadkeep's process to temp/profiles/<name>.cpuprofile",
);

function nodeFlags(name: string): string[] {
  if (!program.opts().cpuProf) return [];
  return ["--cpu-prof", `--cpu-prof-dir=${join(root, "temp/profiles")}`, `--cpu-prof-name=${name}.cpuprofile`];
}

async function setUp(programs: Record<string, string>): Promise<Stage> {
  const stage = await buildStage(programs);
  const node = execFileSync(stage.node, ["--version"], { encoding: "utf8" }).trim();
  const memory = Math.round(totalmem() / 2 ** 30);
  console.log(`Node ${node}, ${type()}, ${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${memory} GB of memory.`);
  return stage;
}

/** Builds `bench/<name>/index.ts` and runs it against the built package. */
async function runProgram(name: string, args: (stage: Stage) => string[]): Promise<void> {
  const stage = await setUp({ [name]: `bench/${name}/index.ts` });
  const script = join(stage.dir, `bench/${name}.js`);
  process.exitCode =
    spawnSync(stage.node, [...nodeFlags(name), script, ...args(stage)], { stdio: "inherit" }).status ?? 1;
}

const names = CASES.map(({ name }) => name).join(", ");

program
  .description("Times Threadkeep against its peers.")
  .argument("[filters...]", `run the rows whose name contains one of these: ${names}`)
  .action(async (filters: string[]) => {
    const unknown = filters.find((filter) => !CASES.some(({ name }) => name.includes(filter)));
    if (unknown) program.error(`No row's name contains "${unknown}". The rows are ${names}.`);
    const cases = CASES.filter(({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)));
    await printTable(await setUp(TABLE_PROGRAMS), cases, nodeFlags);
  });

program
  .command("paths")
  .description("time the other paths, at the usual size and at ten times that")
  .argument("[arguments...]")
  .allowUnknownOption()
  .action((args: string[]) => runProgram("paths", () => args));

await program.parseAsync();
