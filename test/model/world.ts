import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate } from "node:timers/promises";
import {
  type CleanupReport,
  createSessionManager,
  type Llm,
  type SessionManager,
  type Storage,
  sessionKeyFor,
  type Target,
} from "threadkeep";
import { type Script, strictProvider, testClock } from "threadkeep/testing";
import { cheapCount, textIn } from "../support/harness.js";
import { Ledger, mentionsIn, type Span } from "./ledger.js";

export const MANAGERS = 3;
/** This manager soon lets go of a `begin` that has gone quiet. */
export const IMPATIENT = 2;
const WINDOW = 4000;
const WRITES = ["updateRow", "appendLog", "writeLog", "renameLog"] as const;
const DELAYED = [...WRITES, "getRow", "statLog", "syncLog", "lock"] as const;

/** Maintenance may remove only `hook`. Forks go only into `child`, so nothing can find its way back to a parent. */
export const TARGETS = {
  chat: "chat",
  group: { channel: "telegram", group: "friends" },
  hook: { hook: "job" },
  child: "child",
} satisfies Record<string, Target>;

export interface Settings {
  background: boolean;
  truncateAfterCompaction: boolean;
  /** How the summariser behaves, call by call and round again. */
  summariser: Array<"quick" | "slow" | "failing">;
  /** For how many ticks each call to the storage is held up, likewise. */
  latency: number[];
}

/** Opens one more connection to the same store. */
export type Connect = () => Storage;

/** Ticks of the event loop, unlike milliseconds, keep their proportions on a busy machine. */
export async function ticks(count: number): Promise<void> {
  for (let tick = 0; tick < count; tick++) await setImmediate();
}

function cycle<T>(values: readonly T[]): () => T {
  let index = 0;
  return () => values[index++ % values.length];
}

/** Several managers on one store, with their models, their clock and the ledger. */
export class World {
  readonly ledger = new Ledger();
  readonly clock = testClock();
  readonly managers: SessionManager[];
  readonly closed = new Set<SessionManager>();
  /** Of messages that some conversation has shown. */
  readonly messageIds = new Set<string>();
  /** Work that ends at a moment which its caller is not told, but before the world comes to rest. */
  readonly deferred: Span[] = [];
  /** Received reset commands, which may be put off until the world is drained. */
  readonly postponed: Span[] = [];
  /** When the operation began that the running code works for, be it in the background. */
  readonly askedAt = new AsyncLocalStorage<number>();
  /** When the world was last at rest. */
  restedAt = 0;
  /** A call that was aborted since then may still be writing. */
  hasAborted = false;
  private readonly traffic = { running: 0, writes: 0 };
  private readonly latency: () => number;
  private readonly summariser: Llm;

  constructor(
    readonly connect: Connect,
    private readonly settings: Settings,
    readonly count: (what: string) => void,
  ) {
    this.latency = cycle(settings.latency);
    const mood = cycle(settings.summariser);
    // It names every label that it reads, so both a loss and a leak show through any number of summaries.
    this.summariser = this.provider("a summariser call", undefined, async (request) => {
      const behaviour = mood();
      await ticks(behaviour === "quick" ? 1 : 80);
      if (behaviour === "failing") throw new Error("The summariser is down.");
      return `Notes on ${mentionsIn(textIn(request))
        .map((label) => `<${label}>`)
        .join(",")}.`;
    });
    this.managers = Array.from({ length: MANAGERS }, (_, index) => this.newManager(index));
  }

  /** A strict model that puts each request, and each refusal, on record. */
  provider(where: string, key: string | undefined, reply: Script): Llm {
    const { ledger } = this;
    return (request) => {
      // A summariser may be working from a copy that it took some time ago. A turn holds the key as it asks.
      const since = key ? ledger.now() : this.restedAt;
      ledger.sightings.push({
        where,
        key,
        since,
        askedAt: key ? since : this.askedAt.getStore(),
        text: textIn(request),
      });
      const strict = strictProvider({ contextWindow: WINDOW, countTokens: cheapCount, reply });
      return strict(request).catch((error) => {
        if (strict.stats.invalid + strict.stats.refusedForSize > 0) ledger.faults.push(`Refused ${where}: ${error}`);
        throw error;
      });
    };
  }

  /** A store in memory answers within one tick, which would leave no gap for another manager to get into. */
  private slowStorage(): Storage {
    const storage = this.connect();
    // `forAgent` would give the manager a storage without the delays.
    const slow = { ...storage, forAgent: undefined };
    for (const name of DELAYED) {
      const method = storage[name] as (...given: unknown[]) => Promise<unknown>;
      const delayed = async (...given: unknown[]) => {
        this.traffic.running++;
        await ticks(this.latency());
        return method(...given).finally(() => {
          this.traffic.running--;
          if (WRITES.some((write) => write === name)) this.traffic.writes++;
        });
      };
      Object.assign(slow, { [name]: delayed });
    }
    return slow;
  }

  newManager(index = 0): SessionManager {
    const { background, truncateAfterCompaction } = this.settings;
    const sessions = createSessionManager({
      commands: { allow: () => true },
      storage: this.slowStorage(),
      model: { id: "test/model", contextWindow: WINDOW },
      llm: this.summariser,
      tokenCounter: cheapCount,
      now: this.clock.now,
      config: {
        compaction: { mode: "default", background, truncateAfterCompaction },
        session: {
          reset: { mode: "off" },
          maintenance: { pruneAfter: "1h" },
          writeLock: index === IMPATIENT ? { maxHoldMs: 10 } : {},
        },
      },
    });
    sessions.on("after_compaction", ({ trigger }) => {
      this.count("compaction");
      if (truncateAfterCompaction) this.count("compaction with successors");
      if (trigger === "threshold") this.count(background ? "compaction in the background" : "compaction in line");
    });
    sessions.on("compaction_failed", () => this.count("failed summary"));
    sessions.on("damage", (damage) => this.ledger.faults.push(`Damage: ${JSON.stringify(damage)}`));
    sessions.on("maintenance", ({ report }) => this.noteRemovals(report));
    return sessions;
  }

  noteRemovals({ removed }: CleanupReport): void {
    for (const { key } of removed) {
      if (key !== keyOf(TARGETS.hook)) this.ledger.faults.push(`Maintenance removed ${key}, which is protected`);
      this.ledger.acknowledge(this.ledger.move("end", key, { began: this.restedAt }));
      this.count("removal by maintenance");
    }
  }

  /** Call once every operation has returned. */
  async rest(): Promise<void> {
    await Promise.all(this.managers.map((sessions) => sessions.settle()));
    const { writes } = this.traffic;
    for (let quiet = 0; quiet < 5; quiet = this.traffic.running > 0 ? 0 : quiet + 1) await ticks(1);
    if (this.traffic.writes > writes && !this.hasAborted)
      this.ledger.faults.push("The store was still being written to after settle and close had resolved");
    this.hasAborted = false;
    for (const span of this.deferred.splice(0)) span.ended = this.ledger.now();
    this.restedAt = this.ledger.now();
  }
}

export const keyOf = (target: Target): string => sessionKeyFor(target);
