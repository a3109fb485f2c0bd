import { keepersOf } from "../store/log-class.js";
import { TAG } from "../store/tags.js";
import type { Storage } from "./storage.js";

/** Whether any row refers to a log. Rows whose keys are among `ignored` do not count. */
export async function isReferredTo(storage: Storage, name: string, ignored?: ReadonlySet<string>): Promise<boolean> {
  for (const keeper of keepersOf(name)) {
    const rows = await storage.findRows({ tags: [TAG.log(keeper)], limit: (ignored?.size ?? 0) + 1 });
    if (rows.some(([key]) => !ignored?.has(key))) return true;
  }
  return false;
}
