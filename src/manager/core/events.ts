import type { ProviderError } from "../../budget/provider-error.js";
import type { SilentOverflow } from "../../budget/silent-overflow.js";
import type { Span } from "../../compaction/stages.js";
import type { Logger } from "../../conversation/environment.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { CleanupReport } from "../../store/maintenance/report.js";
import type { LlmRequest } from "../../transcript/llm.js";
import type { Usage } from "../../transcript/message.js";
import type { MemoryFlushEvent } from "./memory-flush-types.js";

/** What set a compaction off. */
export type CompactionTrigger = "manual" | "threshold" | "precheck" | "overflow" | "size" | "economy";

/** A means of making a request fit. */
export type FitRoute = "drop-media" | "shorten" | "compact" | "shorten-newest" | "summarise-newest";

/** Each event by name, with what its listeners get. */
export interface SessionEvents {
  /** A request was too large, and this was done about it. */
  fit: { key: string; route: FitRoute; trigger: CompactionTrigger; tokensBefore: number; tokensAfter: number };
  /** The provider refused a request, and recovery number `attempt` begins. */
  overflow: ProviderError & { key: string; attempt: number; error: unknown; sign?: SilentOverflow["sign"] };
  /** The one hook that is waited for. It may return a `BeforeCompactVerdict`. If it throws, it is passed over. */
  session_before_compact: Span & {
    key: string;
    trigger: CompactionTrigger;
    tokensBefore: number;
    instructions?: string;
    signal: AbortSignal;
  };
  before_compaction: { key: string; trigger: CompactionTrigger; messageCount: number; tokensBefore: number };
  after_compaction: {
    key: string;
    trigger: CompactionTrigger;
    messageCount: number;
    tokensBefore: number;
    tokensAfter: number;
    summary: string;
    provisional: boolean;
    compactionCount: number;
  };
  /** The summariser failed. If the context no longer fits, a provisional summary follows. */
  compaction_failed: { key: string; trigger: CompactionTrigger; error: unknown };
  /** Old tool results, images or content that the provider refused were taken out of the model's view. */
  prune: { key: string; reason: string; changed: number; tokensBefore: number; tokensAfter: number };
  /** A call was paid for. With `discarded`, its answer was turned down or came too late. */
  usage: { key: string; model: string; purpose: LlmRequest["purpose"]; usage: Usage; discarded?: boolean };
  /** A memory flush ran, failed or was skipped. */
  memory_flush: MemoryFlushEvent;
  /** Something to tell the user, under `compaction.notifyUser` or in a verbose session. */
  notice: { key: string; text: string };
  /** A key has started a new session. */
  reset: { key: string; reason: "manual" | "daily" | "idle"; previousSessionId: string | undefined };
  /** Automatic maintenance removed something or, in mode `warn`, would have. */
  maintenance: { report: CleanupReport };
  /** A transcript has a line that cannot be read, or lacks an entry. The rest of it is used. */
  damage: { key: string; transcript: string; problem: string };
}

/** What a listener may return before a compaction, to cancel it or to supply the summary. */
export interface BeforeCompactVerdict {
  cancel?: boolean;
  /** Takes the place of the summariser's notes. Pins, the ledger and the open request are still added. */
  summary?: string;
}

/** A function for `sessions.on`, which is given the event of that name. */
export type Listener<Name extends keyof SessionEvents> = (event: SessionEvents[Name]) => unknown;

export class Events {
  private readonly listeners: { [Name in keyof SessionEvents]: Set<Listener<Name>> } = {
    fit: new Set(),
    overflow: new Set(),
    session_before_compact: new Set(),
    before_compaction: new Set(),
    after_compaction: new Set(),
    compaction_failed: new Set(),
    prune: new Set(),
    usage: new Set(),
    memory_flush: new Set(),
    notice: new Set(),
    reset: new Set(),
    maintenance: new Set(),
    damage: new Set(),
  };

  constructor(private readonly logger: Logger) {}

  get hooks(): ReadonlySet<Listener<"session_before_compact">> {
    return this.listeners.session_before_compact;
  }

  isHeard(name: keyof SessionEvents): boolean {
    return this.listeners[name].size > 0;
  }

  on<Name extends keyof SessionEvents>(name: Name, listener: Listener<Name>): () => void {
    if (!Object.hasOwn(this.listeners, name) || typeof listener !== "function") {
      const names = Object.keys(this.listeners).join(", ");
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `Cannot listen to "${name}". Give a function and one of: ${names}.`,
      );
    }
    this.listeners[name].add(listener);
    return () => void this.listeners[name].delete(listener);
  }

  /** Listeners only observe: they are not waited for, and their errors go to the logger. */
  emit<Name extends keyof SessionEvents>(name: Name, event: SessionEvents[Name]): void {
    for (const listener of this.listeners[name]) {
      (async () => listener(event))().catch((error) =>
        this.logger.warn?.(`A listener for ${name} failed: ${messageOf(error)}`),
      );
    }
  }
}
