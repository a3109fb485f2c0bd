import { archiveName } from "../transcript/log-name.js";
import type { Lock, Storage } from "./storage.js";
import { textsOf } from "./texts-of.js";

export interface LogCopying {
  from: Storage;
  to: Storage;
  overwrite: boolean;
  signal: AbortSignal;
}

/** The destination holds something that the copy would lose. */
export class Conflict extends Error {
  constructor(what: string) {
    super(`${what} Pass overwrite: true to replace it.`);
  }
}

/** Makes the destination's log the same as the source's. Tells whether it wrote. */
export async function copyLog(copying: LogCopying, name: string, lock?: Lock): Promise<boolean> {
  const { from, to, overwrite, signal } = copying;
  if (!(await from.statLog(name))) return false;
  const state = (await to.statLog(name)) ? await compare(copying, name) : "behind";
  if (state === "same") return false;
  if (state === "different") {
    if (!overwrite) throw new Conflict(`${to.locate(name)} has other lines.`);
    await to.writeLog(archiveName(name, "bak", Date.now()), textsOf(to, name, signal), { lock });
  }
  await to.writeLog(name, textsOf(from, name, signal), { lock });
  return true;
}

/** A destination that is behind holds only the source's first lines, so replacing it loses nothing. */
async function compare({ from, to, signal }: LogCopying, name: string): Promise<"same" | "behind" | "different"> {
  const source = textsOf(from, name, signal);
  try {
    for await (const line of textsOf(to, name, signal)) if ((await source.next()).value !== line) return "different";
    return (await source.next()).done ? "same" : "behind";
  } finally {
    await source.return();
  }
}
