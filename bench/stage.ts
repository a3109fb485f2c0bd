import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "tsup";
import { library } from "../tsup.config.js";

export const root: string = fileURLToPath(new URL("..", import.meta.url));

/** The folder of the peers, which are installed on first use. */
function peersFolder(): string {
  return execFileSync(join(root, "scripts/install-peers.sh"), ["--bench"], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  }).trim();
}

/** The path of Node 24, which the peers need. The comparison and the other paths run on it. */
export const node24 = (): string => join(peersFolder(), "node/bin/node");

/** A folder with the built package, the benchmark's own programs and the peers. It is removed on exit. */
export interface Stage {
  dir: string;
  node: string;
}

/** Builds the package as it is published, without declarations, and each of `programs` as `bench/<name>.js`. */
export async function buildStage(programs: Record<string, string>): Promise<Stage> {
  // Inside the project, so that our dependencies resolve and the data lands on a real disk.
  mkdirSync(join(root, "temp"), { recursive: true });
  const dir = mkdtempSync(join(root, "temp/bench-"));
  process.on("exit", () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  process.on("SIGINT", () => process.exit(130));

  // With the manifest beside it, `import "threadkeep"` finds this build through the package's own exports.
  copyFileSync(join(root, "package.json"), join(dir, "package.json"));
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(join(peersFolder(), "pi/node_modules/@earendil-works"), join(dir, "node_modules/@earendil-works"));

  const quick = { config: false, dts: false, silent: true };
  await build({ ...library, ...quick, outDir: join(dir, "dist") });
  await build({
    ...quick,
    entry: programs,
    format: "esm",
    target: "node20",
    external: [/^threadkeep/, /^@earendil-works\//],
    outDir: join(dir, "bench"),
  });
  return { dir, node: node24() };
}
