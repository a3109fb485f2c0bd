import { setMaxListeners } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { oneAtATime, severalAtOnce } from "../../shared/concurrency.js";
import { type ErrorCode, ThreadkeepError } from "../../shared/error.js";
import * as z from "../../shared/schema.js";
import { aFunction, validate } from "../../shared/validate.js";
import { holding } from "../../storage/holding.js";
import type { LockOptions, Storage } from "../../storage/storage.js";
import { AGENT_ID } from "../../store/key-segment.js";
import { Conflict, Erased, storeConversation } from "./store-conversation.js";
import type { ImportOptions, ImportReport, Incoming, Skipped } from "./types.js";

/** Enough to overlap the waits for the disk or the server. Each holds an entry in memory, which may be a large one. */
const AT_ONCE = 8;

const REASONS: Partial<Record<ErrorCode, Skipped["reason"]>> = {
  SESSION_BUSY: "busy",
  UNSAFE_ID: "invalid",
  LIMIT_EXCEEDED: "invalid",
  INVALID_TARGET: "invalid",
  TRANSCRIPT_VERSION: "invalid",
};

function reasonFor(error: unknown): Skipped["reason"] | undefined {
  if (error instanceof Conflict) return "conflict";
  if (error instanceof Erased) return "left-out";
  return error instanceof ThreadkeepError ? REASONS[error.code] : undefined;
}

const optionsSchema = z.object({
  agent: z.string().regex(AGENT_ID, "expected up to 64 letters, digits, dashes and underscores").optional(),
  onProgress: aFunction.optional(),
  acquireTimeoutMs: z.number().nonnegative().optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

/** Where a path leads, though its last parts may not exist yet. */
function realPathOf(path: string): string {
  return existsSync(path) || dirname(path) === path
    ? realpathSync(path)
    : join(realPathOf(dirname(path)), basename(path));
}

/** One run of an import: where it writes, and what has come of it. */
export class Job {
  readonly report: ImportReport = { imported: 0, unchanged: 0, skipped: [] };
  readonly agent: string;
  readonly storage: Storage;
  readonly signal: AbortSignal;
  private readonly limits: LockOptions;
  /** Keys can share a transcript, as a cron job and its latest run do. */
  private readonly perSession = oneAtATime();
  private done = 0;

  constructor(
    to: Storage,
    private readonly options: ImportOptions,
  ) {
    if (typeof to?.writeLog !== "function")
      throw new ThreadkeepError("INVALID_ARGUMENT", "The second argument is a storage, such as fileStorage({ dir }).");
    validate(optionsSchema, options, "INVALID_ARGUMENT", "import options");
    const { agent = "main", acquireTimeoutMs = 60_000, signal } = options;
    this.agent = agent.toLowerCase();
    this.storage = to.forAgent?.(this.agent) ?? to;
    // Node warns of a leak when many listen to one signal.
    this.signal = AbortSignal.any(signal ? [signal] : []);
    setMaxListeners(0, this.signal);
    this.signal.throwIfAborted();
    // An import takes no lock away from a live holder, however slow.
    this.limits = { acquireTimeoutMs, staleMs: Number.MAX_SAFE_INTEGER, signal: this.signal };
  }

  /** The absolute path of a source that exists, and that the import will not write into. */
  sourceAt(path: string): string {
    if (typeof path !== "string" || !existsSync(path))
      throw new ThreadkeepError("INVALID_ARGUMENT", `There is nothing to import at ${JSON.stringify(path)}.`);
    const place = this.storage.locate();
    const way = isAbsolute(place) ? relative(realpathSync(path), realPathOf(place)) : "..";
    if (way.split(sep)[0] === ".." || isAbsolute(way)) return resolve(path);
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `The destination ${place} is inside the source, which an import never changes. Choose a place outside it.`,
    );
  }

  skip(subject: string, reason: Skipped["reason"], message: string): void {
    this.report.skipped.push({ subject, reason, message });
  }

  /** Reads and stores the conversation behind each name. `total` counts those of all calls. */
  async bringIn(
    names: readonly string[],
    total: number,
    read: (name: string) => Promise<Incoming | undefined>,
  ): Promise<void> {
    await severalAtOnce(names, AT_ONCE, async (name) => {
      this.signal.throwIfAborted();
      await this.orSkip(name, async () => {
        const incoming = await read(name);
        if (incoming) await this.store(incoming);
      });
      this.done++;
      this.options.onProgress?.({ done: this.done, total });
    });
  }

  /** A fault of one conversation does not end the import. One of the storage does. */
  async orSkip<T>(subject: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.signal.throwIfAborted();
      const reason = reasonFor(error);
      if (!reason) throw error;
      this.skip(subject, reason, (error as Error).message);
      return undefined;
    }
  }

  private async store(incoming: Incoming): Promise<void> {
    const { storage, signal, limits } = this;
    const wrote = await this.perSession(incoming.row.sessionId, async () =>
      holding(await storage.lock(incoming.key, limits), (lock) =>
        storeConversation({ storage, lock, signal }, incoming),
      ),
    );
    this.report[wrote ? "imported" : "unchanged"]++;
  }
}
