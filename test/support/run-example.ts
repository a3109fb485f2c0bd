import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs a file of `examples/` in a process of its own, and gives what it printed. */
export async function runExample(file: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(process.execPath, ["--import", "tsx", `examples/${file}`, ...args])).stdout;
}
