import { countTokens } from "../../budget/counter.js";
import { estimateTokens } from "../../budget/estimate.js";
import { classifyProviderError, type ProviderError } from "../../budget/provider-error.js";
import { type Suspicion, suspicionIn } from "../../budget/provider-error-suspicion.js";
import { Sizer } from "../../budget/sizer.js";
import type { CompactionProvider } from "../../compaction/provider.js";
import type { Config } from "../../config/config.js";
import { resolveConfig } from "../../config/resolve-config.js";
import { Conversations } from "../../conversation/conversations.js";
import type { Environment, Logger } from "../../conversation/environment.js";
import type { Handle } from "../../conversation/handle.js";
import { resolveTarget } from "../../routing/resolve-target.js";
import type { Address, Target } from "../../routing/target.js";
import { isAbortOrTimeout } from "../../shared/abort.js";
import { hasCode, messageOf, ThreadkeepError } from "../../shared/error.js";
import { FairShare } from "../../shared/fair-share.js";
import { environment, warn, workingFolder } from "../../shared/platform/host.js";
import { fileStorage } from "../../storage/files/file-storage.js";
import { resolveWorkspace } from "../../storage/files/workspace.js";
import { checkQueries } from "../../storage/rules.js";
import type { Storage } from "../../storage/storage.js";
import type { Llm } from "../../transcript/llm.js";
import { type Commands, commandsFor } from "./commands.js";
import { Endings } from "./endings.js";
import { Events } from "./events.js";
import { Lifespan } from "./lifespan.js";
import type { MemoryFlush } from "./memory-flush-types.js";
import { Models } from "./models.js";
import { checkOptions, type SessionManagerOptions } from "./options.js";
import { storedKeyOf } from "./stored-key.js";

/** What all of a manager's sessions share. */
export interface Runtime {
  addressOf(target: Target): Address;
  storage: Storage;
  config: Config;
  models: Models;
  llm: Llm | "offline";
  sizer: Sizer;
  /** Guesses what `sizer` would count. Nothing is known of a host's own counter, so there is none for that. */
  estimator: Sizer | undefined;
  workspace: string | undefined;
  memoryFlush: MemoryFlush | false | undefined;
  /** The compaction plugins, by id. */
  providers: Map<string, CompactionProvider>;
  commands: Commands;
  conversations: Conversations;
  /** Maintenance, which has its say after a turn and after any work that made a row. */
  afterWrite(handle: Handle, isNewRow: boolean): void;
  /** Recall, which indexes what has left the view. */
  afterCompaction(handle: Handle): Promise<void>;
  endings: Endings;
  lifespan: Lifespan;
  events: Events;
  logger: Logger;
  /** Says once that a setting is not being followed: to the logger, or without one as a warning of the process. */
  reportSetting(message: string): void;
  now(): number;
  /** What a refusal was about, if a smaller or cleaner request could get past it. */
  refusalIn(error: unknown): ProviderError | undefined;
  /** Set if something in the conversation may be what was refused. */
  suspicionIn(error: unknown): Suspicion | undefined;
}

export function createRuntime(options: SessionManagerOptions): Runtime {
  checkOptions(options);
  const { logger = {}, workspace, commands } = options;
  const { config, unusedKeys } = resolveConfig(options.config ?? {}, environment());
  if (unusedKeys.length > 0) logger.warn?.(`These configuration keys have no effect: ${unusedKeys.join(", ")}`);
  const { mainKey, dmScope, identityLinks, resetTriggers } = config.session;
  const routing = { agentId: (options.agent ?? "main").toLowerCase(), mainKey, dmScope, identityLinks };
  const storage =
    options.storage?.forAgent?.(routing.agentId) ?? options.storage ?? fileStorage({ dir: options.dir ?? "" });
  checkQueries(storage);
  const events = new Events(logger);
  const now = options.now ?? (() => Date.now());
  const folder = workspace && resolveWorkspace(workspace);
  const linked = new Set(Object.keys(identityLinks ?? {}).map((name) => name.toLowerCase()));
  const env: Environment = {
    storage,
    isLinked: (name) => linked.has(name),
    now,
    logger,
    fairShare: new FairShare(),
    waitUntil: options.waitUntil,
    writeLock: config.session.writeLock,
    cwd: () => folder ?? workingFolder(),
    onDamage: (damage) => events.emit("damage", damage),
  };
  const { llm } = options;
  const models = new Models(options.model, config);
  const reported = new Set<string>();
  const reportSetting = (message: string): void => {
    if (reported.has(message)) return;
    reported.add(message);
    if (logger.warn) logger.warn(message);
    else warn(message);
  };
  return {
    conversations: new Conversations(env, (address) => storedKeyOf(storage, address)),
    afterWrite: () => {},
    afterCompaction: async () => {},
    addressOf: (target) => resolveTarget(target, routing),
    storage,
    config,
    models,
    llm: llm === "offline" ? llm : reportingRefusals((request) => llm(models.marked(request)), reportSetting),
    sizer: new Sizer(options.tokenCounter ?? countTokens),
    estimator: options.tokenCounter ? undefined : new Sizer(estimateTokens),
    workspace: folder,
    memoryFlush: options.memoryFlush,
    providers: new Map(),
    commands: commandsFor(commands, resetTriggers),
    endings: new Endings(),
    lifespan: new Lifespan(),
    events,
    logger,
    reportSetting,
    now,
    refusalIn(error) {
      if (error instanceof ThreadkeepError) return undefined;
      const refusal = options.classifyError?.(error) ?? classifyProviderError(error);
      return refusal.kind === "other" ? undefined : refusal;
    },
    suspicionIn: (error) =>
      error instanceof ThreadkeepError || isAbortOrTimeout(error) ? undefined : suspicionIn(error),
  };
}

/** Summaries and notes are written where no caller would see that their model is out of reach. */
function reportingRefusals(llm: Llm, report: Runtime["reportSetting"]): Llm {
  return async (request) => {
    try {
      return await llm(request);
    } catch (error) {
      if (hasCode(error, "INVALID_CONFIG")) report(messageOf(error));
      throw error;
    }
  };
}

/** Plugins are registered after the manager is made, so this is asked when it is put to work. */
export function checkPlugin({ config, providers, reportSetting }: Runtime): void {
  const { provider } = config.compaction;
  if (provider === undefined || providers.has(provider)) return;
  reportSetting(
    `compaction.provider is "${provider}", which is not registered, so the built-in summariser is used. Call registerCompactionProvider before the first turn.`,
  );
}
