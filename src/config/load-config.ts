import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, ThreadkeepError } from "../shared/error.js";
import type { ConfigInput } from "./config.js";
import { sectionsOf } from "./openclaw-file.js";
import { resolveConfig } from "./resolve-config.js";

/**
 * Reads and checks a JSON5 file, ours or a whole `openclaw.json`, for `createSessionManager({ config })`.
 * It follows `$include`. Keys inside our sections that have no effect stay in the result, so that the manager can report them.
 */
export async function loadConfig(path: string | URL): Promise<ConfigInput> {
  try {
    const file = path instanceof URL ? fileURLToPath(path) : resolve(path);
    const { includeRoots, readWithIncludes } = await import("./includes.js");
    const document = await readWithIncludes(file, includeRoots(file, process.env));
    resolveConfig(document, {});
    return sectionsOf(document).sections as ConfigInput;
  } catch (cause) {
    throw new ThreadkeepError("INVALID_CONFIG", `Cannot load ${path}. ${messageOf(cause)}`, { cause });
  }
}
