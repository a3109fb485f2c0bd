import { ThreadkeepError } from "../../shared/error.js";

/** Loads an optional peer dependency, or says how to get it. */
export async function loadPeer<T>(name: string, purpose: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    const message = `${purpose} needs the package "${name}". Install it beside threadkeep: npm install ${name}`;
    throw new ThreadkeepError("INVALID_CONFIG", message, { cause });
  }
}
