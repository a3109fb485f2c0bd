import { yieldToLoop } from "../../shared/platform/event-loop.js";
import { Serial } from "../../shared/serial.js";
import { logTags } from "../../store/tags.js";
import type { LogInfo, LogQuery } from "../storage.js";
import type { Folder } from "./folder.js";
import { readForward } from "./log-reader.js";
import { infoOf } from "./log-writer.js";
import { isLogName } from "./names.js";

const STATS_PER_TICK = 500;
/** A next page that is asked for this soon goes on in the listing that the last one came from. */
const LISTING_LIFETIME_MS = 10_000;

/** Queries on a folder's logs. A first line is read again only when its file has changed. */
export class LogFinder {
  readonly #folder: Folder;
  readonly #known = new Map<string, { version: string; tags: string[] }>();
  readonly #scans = new Serial();
  #nextScan: Promise<void> | undefined;
  #paging: { query: string; names: string[]; at: number; until: number } | undefined;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  async find({ tag, prefix = "", limit = Infinity, after = "" }: LogQuery): Promise<LogInfo[]> {
    const paging = this.#paging;
    const goesOn = paging?.query === JSON.stringify([tag, prefix, after]) && performance.now() < paging.until;
    if (goesOn) this.#paging = undefined;
    const names = goesOn ? paging.names : (await this.#candidates(tag, prefix)).filter((name) => name > after).sort();
    const found: LogInfo[] = [];
    let at = goesOn ? paging.at : 0;
    while (at < names.length && found.length < limit) {
      const log = this.#stat(names[at++] as string);
      if (log && (tag === undefined || (await this.#tagsOf(log)).includes(tag))) found.push(log);
      if (at % STATS_PER_TICK === 0) await yieldToLoop();
    }
    if (at < names.length) {
      const query = JSON.stringify([tag, prefix, found.at(-1)?.name]);
      this.#paging = { query, names, at, until: performance.now() + LISTING_LIFETIME_MS };
    }
    return found;
  }

  async #candidates(tag: string | undefined, prefix: string): Promise<string[]> {
    if (tag === undefined || prefix !== "") return this.#names(prefix);
    // Callers share a scan that has not begun yet, since it will see all that they could.
    this.#nextScan ??= this.#scans.run(async () => {
      await yieldToLoop();
      this.#nextScan = undefined;
      await this.#scan();
    });
    await this.#nextScan;
    const names: string[] = [];
    for (const [name, { tags }] of this.#known) if (tags.includes(tag)) names.push(name);
    return names;
  }

  /** Other processes replace logs without telling, so each file needs a `stat`. */
  async #scan(): Promise<void> {
    const names = await this.#names("");
    for (const [at, name] of names.entries()) {
      const log = this.#stat(name);
      if (log && this.#known.get(name)?.version !== log.version) await this.#tagsOf(log);
      if ((at + 1) % STATS_PER_TICK === 0) await yieldToLoop();
    }
    if (this.#known.size <= names.length) return;
    const present = new Set(names);
    for (const name of this.#known.keys()) if (!present.has(name)) this.#known.delete(name);
  }

  async #names(prefix: string): Promise<string[]> {
    return (await this.#folder.fs.list(this.#folder.dir)).filter((name) => name.startsWith(prefix) && isLogName(name));
  }

  #stat(name: string): LogInfo | undefined {
    const stat = this.#folder.stat(name);
    return stat?.isFile ? infoOf(name, stat) : undefined;
  }

  async #tagsOf({ name, version }: LogInfo): Promise<string[]> {
    const known = this.#known.get(name);
    if (known?.version === version) return known.tags;
    let tags: string[] = [];
    for await (const [first] of readForward(this.#folder, name)) {
      tags = logTags(first?.text ?? "");
      break;
    }
    this.#known.set(name, { version, tags });
    return tags;
  }
}
