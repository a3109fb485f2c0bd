import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The path of a file of outside test material, or `undefined`, with a notice, when it is not there. */
export function sharedFile(name: string): string | undefined {
  const path = fileURLToPath(new URL(`../../../shared/${name}`, import.meta.url));
  if (existsSync(path)) return path;
  process.stderr.write(`Skipping the tests that need ../shared/${name}: the file is not there.\n`);
  return undefined;
}
