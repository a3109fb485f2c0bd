import { heartbeatEvery } from "../budget/model-defaults.js";
import type { CompactionProvider } from "../compaction/provider.js";
import type { Target } from "../routing/target.js";
import { abortable } from "../shared/abort.js";
import { ThreadkeepError } from "../shared/error.js";
import type { CronRun } from "../store/cron-runs.js";
import type { CleanupReport } from "../store/maintenance/report.js";
import type { SessionEntry } from "../store/session-entry.js";
import { checkArguments, signalOf } from "./core/arguments.js";
import { checkArrival } from "./core/arrival.js";
import type { Listener, SessionEvents } from "./core/events.js";
import type { SessionManagerOptions } from "./core/options.js";
import { createRuntime } from "./core/runtime.js";
import type { Abortable, Session } from "./core/session.js";
import type { OpenTurn, ReceiveOptions, ReceiveResult, TurnInput, TurnOptions, TurnResult } from "./core/turn-types.js";
import { readRuns } from "./lifecycle/cron.js";
import { type EndOutcome, endSession } from "./lifecycle/end-session.js";
import type { CleanupOptions } from "./maintenance/cleanup-options.js";
import { Maintenance } from "./maintenance/maintenance.js";
import type { EraseOptions, EraseReport } from "./owners/erase.js";
import { type ListOptions, listSessions } from "./owners/list.js";
import { checkSubject, type Subject } from "./owners/subject.js";
import { indexSoon } from "./recall/index-soon.js";
import { openSession } from "./session/session-methods.js";
import { abortTurn } from "./turn/abort.js";
import { receive } from "./turn/receive.js";
import { startTurn } from "./turn/start-turn.js";
import type { Turn } from "./turn/turn.js";

/** One agent's conversations. It routes each message to a session, and runs a session's turns one at a time. */
export interface SessionManager {
  /**
   * Routes a message, waits for the key's earlier turns, stores the message once, and calls `run`.
   * With `null` for input it goes on with whatever is waiting. When it resolves, the turn would survive a power cut.
   *
   * @example
   * ```ts
   * const result = await sessions.turn("chat-42", text, (session) => session.step(llm, { system }));
   * if (result.deliver) await send(result.text);
   * ```
   */
  turn(
    target: Target,
    input: TurnInput,
    run: (session: Session) => unknown,
    options?: TurnOptions,
  ): Promise<TurnResult>;
  /**
   * The same turn in two halves, for streams and frameworks.
   *
   * @example
   * ```ts
   * const turn = await sessions.begin("chat-42", text);
   * try {
   *   if (!turn.handled) await turn.session.step(llm);
   * } catch (error) {
   *   await turn.end({ error });
   *   throw error;
   * }
   * const result = await turn.end();
   * ```
   */
  begin(target: Target, input: TurnInput, options?: TurnOptions): Promise<OpenTurn>;
  /**
   * Routes a message and stores it durably, without answering it and without waiting for a running turn.
   *
   * @example
   * ```ts
   * await sessions.receive("chat-42", text, { messageId: "m-1" });
   * await sessions.turn("chat-42", null, (session) => session.step(llm));
   * ```
   */
  receive(target: Target, input: NonNullable<TurnInput>, options?: ReceiveOptions): Promise<ReceiveResult>;
  /** Stops the target's running turn, in any process, within about a second. Resolves to whether there was one. */
  abort(target: Target, options?: Abortable): Promise<boolean>;
  /** A session outside any turn. Nothing is created until its first write. */
  open(target: Target): Session;
  /** Rows with their keys, the most recently updated first, filtered and paged by the storage. */
  list(options?: ListOptions): Promise<Array<SessionEntry & { key: string }>>;
  /** Starts a new session for the target and archives its transcript. It waits for the turns that are queued. */
  reset(target: Target, options?: Abortable): Promise<EndOutcome>;
  /** Removes the target's row and archives its transcripts. It waits likewise. */
  delete(target: Target, options?: Abortable): Promise<EndOutcome>;
  /**
   * Removes for good all that came from a conversation, or from all of one owner's: archives, threads, forks, sub-agents
   * and notes too. It stops their turns, and can be repeated after a failure.
   *
   * @example
   * ```ts
   * const { logs } = await sessions.erase({ owner: "user-7" });
   * ```
   */
  erase(subject: Subject, options?: EraseOptions): Promise<EraseReport>;
  /** What `erase` would remove, as pieces of text that join into one JSON document. */
  export(subject: Subject, options?: Abortable): AsyncIterable<string>;
  /** Runs maintenance now, and reports what went and why. */
  cleanup(options?: CleanupOptions): Promise<CleanupReport>;
  /** A cron job's past runs, oldest first. */
  cronRuns(jobId: string, options?: Abortable): Promise<CronRun[]>;
  /** Makes a plugin available to `compaction.provider`. It replaces an earlier one with the same id. */
  registerCompactionProvider(provider: CompactionProvider): void;
  /** How often the host should send heartbeats, in milliseconds, if the configuration or the model's defaults say. */
  readonly heartbeatEvery: number | undefined;
  /** Listens to an event. Gives a function that stops listening. */
  on<Name extends keyof SessionEvents>(name: Name, listener: Listener<Name>): () => void;
  /** Waits for the summaries, memory flushes and maintenance that are running in the background. */
  settle(options?: Abortable): Promise<void>;
  /** Refuses new work, lets running and queued work finish, and flushes. */
  close(options?: Abortable): Promise<void>;
}

/**
 * Creates the manager of one agent's sessions. It does no I/O.
 *
 * @example
 * ```ts
 * import { createSessionManager } from "threadkeep";
 *
 * const sessions = createSessionManager({
 *   dir: "./sessions",
 *   model: { id: "anthropic/claude-sonnet-4-5", contextWindow: 200_000 },
 *   llm,
 * });
 * const result = await sessions.turn("chat-42", "Hello", (session) => session.step(llm));
 * await sessions.close();
 * ```
 */
export function createSessionManager(options: SessionManagerOptions): SessionManager {
  const runtime = createRuntime(options);
  const { conversations } = runtime;
  const maintenance = new Maintenance(runtime);
  runtime.afterWrite = maintenance.afterWrite.bind(maintenance);
  runtime.afterCompaction = indexSoon.bind(undefined, runtime);
  const end =
    (how: "reset" | "delete"): SessionManager["reset"] =>
    async (target, given) =>
      endSession(runtime, runtime.addressOf(target), how, signalOf(given));
  /** A read that `close` waits for. */
  const read = async <T>(given: Abortable | undefined, work: () => Promise<T>): Promise<T> => {
    const signal = signalOf(given);
    signal?.throwIfAborted();
    const done = conversations.startWork();
    return abortable(work(), signal).finally(done);
  };
  /** A function that had waited in line would keep its turn in memory long after it ended, so `use` is a new one. */
  const begin = async <T>(
    [target, input, given]: Parameters<SessionManager["begin"]>,
    use: (turn: Turn) => T | Promise<T>,
  ): Promise<T> => {
    const address = runtime.addressOf(target);
    const checked = given === undefined ? {} : checkArguments("turn", given);
    if (input === null && checked.messageId !== undefined)
      throw new ThreadkeepError("INVALID_ARGUMENT", "A turn without input has no message, so it takes no messageId.");
    const arrival = input === null ? undefined : checkArrival(target, address, input, checked);
    return startTurn(runtime, { address, arrival, options: checked }, use);
  };

  return {
    async turn(target, input, run, turnOptions) {
      if (typeof run !== "function")
        throw new ThreadkeepError("INVALID_ARGUMENT", "turn needs a function to run with the session.");
      return begin([target, input, turnOptions], (turn) => turn.run(run));
    },

    begin: (...call) => begin(call, (turn) => turn.detach()),

    async receive(target, input, given = {}) {
      const { signal, ...rest } = checkArguments("receive", given);
      return receive(runtime, checkArrival(target, runtime.addressOf(target), input, rest), signal);
    },
    abort: async (target, given) => abortTurn(runtime, runtime.addressOf(target), signalOf(given)),
    heartbeatEvery: heartbeatEvery(runtime.config, options.model),

    open: (target) => openSession(runtime, target),

    registerCompactionProvider(provider) {
      checkArguments("registerCompactionProvider", provider);
      runtime.providers.set(provider.id, provider);
    },

    reset: end("reset"),
    delete: end("delete"),
    cleanup: (cleanupOptions) => maintenance.cleanup(cleanupOptions),
    cronRuns: (jobId, given) =>
      read(given, async () => readRuns(runtime, runtime.addressOf({ cron: jobId }).parsed.id ?? "")),

    async list(given = {}) {
      const checked = checkArguments("list", given);
      return read({ signal: checked.signal }, () => listSessions(runtime, checked));
    },

    async erase(subject, given = {}) {
      const [checked, how] = [checkSubject(runtime, subject), checkArguments("erase", given)];
      return read({ signal: how.signal }, async () => (await import("./owners/erase.js")).erase(runtime, checked, how));
    },
    export(subject, given) {
      const [checked, signal] = [checkSubject(runtime, subject), signalOf(given)];
      return (async function* () {
        yield* (await import("./owners/export.js")).exportJson(runtime, checked, signal);
      })();
    },

    on: (name, listener) => runtime.events.on(name, listener),

    settle: (given) => read(given, () => conversations.backgroundDone()),

    async close(closeOptions) {
      const signal = signalOf(closeOptions);
      if (conversations.isInOwnTurn) {
        throw new ThreadkeepError(
          "TURN_DEADLOCK",
          "close waits for running turns, so it cannot be called from inside one.",
        );
      }
      await conversations.close(signal);
      await runtime.storage.close();
    },
  };
}
