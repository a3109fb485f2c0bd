import { readFile } from "node:fs/promises";
import JSON5 from "json5";
import { messageOf, ThreadkeepError } from "../shared/error.js";
import type { ConfigInput } from "./config.js";
import { sectionsOf } from "./openclaw-file.js";
import { resolveConfig } from "./resolve-config.js";

/**
 * Reads and checks a JSON5 file, ours or a whole `openclaw.json`, for `createSessionManager({ config })`.
 * Keys inside our sections that have no effect stay in the result, so that the manager can report them.
 */
export async function loadConfig(path: string | URL): Promise<ConfigInput> {
  try {
    const text = await readFile(path, "utf8");
    const document: unknown = text.trim() === "" ? {} : JSON5.parse(text);
    resolveConfig(document, {});
    return sectionsOf(document).sections as ConfigInput;
  } catch (cause) {
    throw new ThreadkeepError("INVALID_CONFIG", `Cannot load ${path}. ${messageOf(cause)}`, { cause });
  }
}
