import { omittedChars } from "../context/slim.js";
import { messageOf } from "../shared/error.js";
import { isObject, parseJson } from "../shared/json.js";
import { newChecksum, randomUUID } from "../shared/platform/crypto.js";
import type { Lock, LogInfo } from "../storage/storage.js";
import type { Entry } from "../transcript/entry.js";
import { resumePointName } from "../transcript/log-name.js";
import type { Environment } from "./environment.js";
import { LiveBranch } from "./live-branch.js";
import { type PackedEntry, pack, unpack } from "./packed-entry.js";
import { readGrowth } from "./transcript-growth.js";

const FORMAT = 2;
/** With less than this out of view, the transcript itself is read about as quickly. */
const LEAST_OMITTED = 1024 * 1024;
const LEAST_WASTE = 128 * 1024;
const MOST_SEALS = 256;
const LINE_CHARS = 256 * 1024;

/** The first line. The entries follow, several to a line, then their checksum, and then the seals. */
interface Head {
  resumePoint: number;
  threadkeep: { key: string };
  /** The size of the transcript that the entries stand for. */
  bytes: number;
  tip: string | null;
  reading: string;
}

/**
 * A transcript's slim branch as of some line, kept in a log of its own so that a resume need not read what is out of
 * view. Each append seals it with the transcript's new version. So any other change to the transcript makes it stale.
 */
export class ResumePoint {
  private state: "none" | "stale" | "sealed" = "none";
  /** Names the full reading that the branch descends from. Another reading may have met an edit that this one has not. */
  private reading: string | undefined;
  private seals = 0;
  /** What the branch had let go of when the point was written, or found not to be worth writing. */
  private released = -Infinity;
  private readonly name: string;

  constructor(
    private readonly env: Environment,
    private readonly key: string,
    private readonly log: string,
  ) {
    this.name = resumePointName(log);
  }

  /** The branch as it is now, unless the point is missing, stale or damaged. */
  async load(info: LogInfo | undefined): Promise<LiveBranch | undefined> {
    if (!info || info.bytes < LEAST_OMITTED) return undefined;
    // Most transcripts have none, and asking is cheaper than failing to open it.
    const found = await this.orStale(async () => (await this.env.storage.statLog(this.name)) && this.read(info));
    if (!found) return undefined;
    const { live, bytes, reading } = found;
    if (bytes !== info.bytes && !(await readGrowth(this.env.storage, this.log, live, info.bytes - bytes)))
      return undefined;
    this.state = "sealed";
    this.reading = reading;
    this.released = 0;
    return live;
  }

  /** Whether the transcript has come to this version by appends alone. Without a point, `undefined`. */
  async vouchesFor({ version }: LogInfo): Promise<boolean | undefined> {
    if (this.state === "none") return undefined;
    const isSealed = await this.orStale(async () => {
      for await (const [last] of this.env.storage.readLogBackward(this.name))
        return last?.text === sealOf(version, this.reading);
      return false;
    });
    return isSealed === true;
  }

  /** Call it after each append. It never fails: a point that was not kept up is stale, and costs one full reading. */
  async keepUp(live: LiveBranch, info: LogInfo, lock: Lock): Promise<void> {
    if (info.bytes < LEAST_OMITTED && this.state === "none") return;
    await this.orStale(async () => {
      const { storage } = this.env;
      // Writing costs as much as the branch holds, so it waits until a resume would waste a good part of that.
      const isDue = live.released - this.released > Math.max(LEAST_WASTE, live.chars / 4) || this.seals >= MOST_SEALS;
      if (!isDue) {
        if (this.state !== "sealed") return;
        this.seals += 1;
        await storage.appendLog(this.name, [sealOf(info.version, this.reading)], { lock, disposable: true });
        return;
      }
      this.released = live.released;
      this.seals = 0;
      const isWorthIt = omittedChars(live.entries) >= Math.max(LEAST_OMITTED, live.chars / 2);
      if (isWorthIt) await storage.writeLog(this.name, this.linesFor(live, info), { lock });
      else if (this.state !== "none") await storage.deleteLog(this.name, { lock });
      this.state = isWorthIt ? "sealed" : "none";
    });
  }

  private async orStale<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.env.logger.warn?.(`The resume point of ${this.env.storage.locate(this.log)} failed: ${messageOf(error)}`);
      this.state = "stale";
      return undefined;
    }
  }

  private *linesFor({ entries, tip }: LiveBranch, { bytes, version }: LogInfo): Iterable<string> {
    const hash = newChecksum();
    const hashed = (line: string): string => {
      hash.add(line);
      return line;
    };
    this.reading ??= randomUUID();
    const head: Head = { resumePoint: FORMAT, threadkeep: { key: this.key }, bytes, tip, reading: this.reading };
    yield hashed(JSON.stringify(head));
    let line = "";
    for (const [index, entry] of entries.entries()) {
      line += `,${JSON.stringify(pack(entry, entries[index - 1]))}`;
      if (line.length < LINE_CHARS && index < entries.length - 1) continue;
      yield hashed(`[${line.slice(1)}]`);
      line = "";
    }
    yield JSON.stringify({ checksum: hash.hex() });
    yield sealOf(version, this.reading);
  }

  private async read({ version }: LogInfo): Promise<{ live: LiveBranch; bytes: number; reading: string } | undefined> {
    const hash = newChecksum();
    const lines: string[] = [];
    const closing: string[] = [];
    for await (const batch of this.env.storage.readLog(this.name)) {
      this.state = "stale";
      for (const { text } of batch) (lines.length === 0 || text[0] === "[" ? lines : closing).push(text);
    }
    for (const line of lines) hash.add(line);
    if (closing[0] !== JSON.stringify({ checksum: hash.hex() })) return undefined;
    const head = parseJson(lines.shift() ?? "");
    if (!isObject(head) || head.resumePoint !== FORMAT) return undefined;
    const { bytes, tip, reading } = head as unknown as Head;
    if (closing.at(-1) !== sealOf(version, reading)) return undefined;
    const entries: Entry[] = [];
    let chars = 0;
    for (const line of lines) {
      chars += line.length;
      for (const packed of JSON.parse(line) as PackedEntry[]) entries.push(unpack(packed, entries.at(-1), this.log));
    }
    this.seals = closing.length;
    return { live: new LiveBranch(this.log, entries, tip, chars), bytes, reading };
  }
}

const sealOf = (version: string, reading: string | undefined): string => JSON.stringify({ version, reading });
