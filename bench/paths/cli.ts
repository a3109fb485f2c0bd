import { spawnSync } from "node:child_process";
import { copyFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { turns, writeSessions, writeStore, writeTranscript } from "./data.js";
import { check, inTempDir, type Note, type Path } from "./timing.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const REPORT_CPU = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, String(process.cpuUsage().user + process.cpuUsage().system)))`;

/** Builds the command line in a folder, and gives a function that times one command in a new process there. */
async function commandLine(dir: string, note: Note): Promise<(label: string, rest?: string) => void> {
  copyFileSync(join(ROOT, "package.json"), join(dir, "package.json"));
  symlinkSync(join(ROOT, "node_modules"), join(dir, "node_modules"), "junction");
  const outDir = join(dir, "dist");
  const { cli } = await import("../../tsup.config.js");
  const { build } = await import("tsup");
  await build({ ...cli, config: false, outDir, silent: true });
  return (label, rest = "") => {
    const args = ["--import", REPORT_CPU, join(outDir, "bin.js"), ...`${label} ${rest}`.trim().split(" ")];
    const started = performance.now();
    const { status, output } = spawnSync(process.execPath, args, {
      cwd: dir,
      env: { OPENCLAW_STATE_DIR: dir },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
      maxBuffer: Infinity,
    });
    check(status === 0, `${label} to succeed: ${output[2]}${output[1]?.subarray(0, 1000)}`);
    note(label, { wall: performance.now() - started, cpu: Number(output[3]) / 1000 });
  };
}

export const storeCommands: Path = {
  name: "cli, store",
  usual: 500,
  unit: "sessions",
  run: (size, note) =>
    inTempDir(async (dir) => {
      const time = await commandLine(dir, note);
      writeSessions(join(dir, "store"), "agent:main:chat:", size);
      time("--help");
      for (const command of ["status", "sessions", "sessions cleanup", "doctor"]) time(command, "--store store");
      time("copy", "store backup");
      time("agents delete", "main --store store");
    }),
};

export const sessionCommands: Path = {
  name: "cli, one session",
  usual: 1,
  unit: "MB",
  run: (size, note) =>
    inTempDir(async (dir) => {
      const time = await commandLine(dir, note);
      const { sessionId } = writeTranscript(dir, turns(size * 180));
      writeStore(dir, [["agent:main:chat:long", sessionId]]);
      for (const command of ["status", "history", "export", "inspect"]) time(command, "long --store .");
      time("doctor", "--store .");
      time("compact", "long --store . --window 200000");
    }),
};

/** It builds every request three times over, so its job grows with the turns times the size of the context. */
export const simulateCommand: Path = {
  name: "cli, replay",
  usual: 20,
  unit: "turns",
  run: (size, note) =>
    inTempDir(async (dir) => {
      const time = await commandLine(dir, note);
      const { sessionId } = writeTranscript(dir, turns(size));
      time("simulate", `${sessionId}.jsonl --model anthropic/claude-sonnet-4-5`);
    }),
};
