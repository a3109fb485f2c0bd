import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { postgresServer } from "../../test/support/postgres-server.js";
import { figure, printHeading, printRow } from "../markdown.js";
import { buildStage } from "../stage.js";
import { timed } from "../statistics.js";
import type { Jobs } from "./job.js";
import type { Place } from "./place.js";

export const PARTS = ["rows", "screenshots"];
export const STORAGES: Place["storage"][] = ["files", "postgres", "sqlite"];
const HEAP_MB = 256;

export interface ScaleOptions {
  storages: Place["storage"][];
  few: number;
  many: number;
  screenshots: number;
  samples: number;
}

interface Bench extends ScaleOptions {
  emptyPlace(storage: Place["storage"]): Promise<Place>;
  run<Name extends keyof Jobs>(name: Name, ...values: Parameters<Jobs[Name]>): Promise<Awaited<ReturnType<Jobs[Name]>>>;
}

function printPair(storage: string, [small = {}, large = {}]: Record<string, number>[]): void {
  for (const [name, base] of Object.entries(small)) {
    const value = large[name] ?? Number.NaN;
    printRow([storage, name, figure(base), figure(value), (value / base).toFixed(2)]);
  }
}

async function compareRows({ storages, few, many, samples, emptyPlace, run }: Bench): Promise<void> {
  printHeading(["Storage", "Median (ms)", `${figure(few, 9)} rows`, `${figure(many, 9)} rows`, "Ratio"]);
  for (const storage of storages.filter((name) => name !== "files")) {
    const [small, large] = [await emptyPlace(storage), await emptyPlace(storage)];
    await run("fill", small, few, "chats");
    console.error(`Filled ${storage} in ${figure((await timed(() => run("fill", large, many, "chats"))) / 1000)} s.`);
    printPair(storage, await run("timeRows", [small, large], samples));
    await run("fill", small, Math.ceil(few / 100), "old hooks");
    await run("fill", large, Math.ceil(many / 100), "old hooks");
    printPair(storage, [await run("cleanUp", small), await run("cleanUp", large)]);
  }
}

async function compareScreenshots({ storages, screenshots, samples, emptyPlace, run }: Bench): Promise<void> {
  printHeading(["Storage", "Median (ms)", "Text alone", `${figure(screenshots, 9)} screenshots`, "Ratio"]);
  for (const storage of storages) {
    const [plain, heavy] = [await emptyPlace(storage), await emptyPlace(storage)];
    await run("converse", plain, screenshots, false);
    await run("converse", heavy, screenshots, true);
    printPair(storage, await run("timeScreenshots", [plain, heavy], samples));
  }
}

export async function printScale(
  parts: string[],
  options: ScaleOptions,
  nodeFlags: (name: string) => string[],
): Promise<void> {
  const bin = process.env.THREADKEEP_POSTGRES_BIN;
  const storages = options.storages.filter((storage) => storage !== "postgres" || bin);
  if (storages.length < options.storages.length) {
    console.error("Skipped PostgreSQL: set THREADKEEP_POSTGRES_BIN to the folder of initdb and pg_ctl.");
  }
  const { dir, node } = await buildStage({ scale: "bench/scale/job.ts" });
  const server = postgresServer(bin ?? "");
  const bench: Bench = {
    ...options,
    storages,
    async emptyPlace(storage) {
      if (storage === "postgres") return { storage, at: await server.database() };
      return { storage, at: join(mkdtempSync(join(dir, "store-")), storage) };
    },
    async run(name, ...values) {
      const flags = [`--max-old-space-size=${HEAP_MB}`, ...nodeFlags(`scale-${name}`)];
      const child = spawn(node, [...flags, join(dir, "bench/scale.js"), JSON.stringify([name, values])], {
        stdio: ["ignore", "pipe", "inherit"],
      });
      const [printed, [status, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
      if (status !== 0) throw new Error(`The job ${name} ended with ${signal ?? `status ${status}`}.`);
      return JSON.parse(printed);
    },
  };
  // The stage's own handler exits at once, which would leave the server running.
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.removeAllListeners(signal).on(signal, () => server.remove().finally(() => process.exit(130)));
  }
  try {
    if (storages.includes("postgres")) await server.create();
    if (parts.includes("rows")) await compareRows(bench);
    if (parts.includes("screenshots")) await compareScreenshots(bench);
  } finally {
    await server.remove();
  }
}
