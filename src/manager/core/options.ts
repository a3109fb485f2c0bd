import type { TokenCounter } from "../../budget/counter.js";
import type { ModelSpec } from "../../budget/model.js";
import type { ProviderError } from "../../budget/provider-error.js";
import type { ConfigInput } from "../../config/config.js";
import type { Logger } from "../../conversation/environment.js";
import { isObject } from "../../shared/json.js";
import * as z from "../../shared/schema.js";
import { aFunction, validate } from "../../shared/validate.js";
import type { Storage } from "../../storage/storage.js";
import { AGENT_ID } from "../../store/key-segment.js";
import type { Llm } from "../../transcript/llm.js";
import type { CommandOptions } from "./commands.js";
import type { MemoryFlush } from "./memory-flush-types.js";

/** What `createSessionManager` takes: a model, a summariser, and either `dir` or `storage`. */
export type SessionManagerOptions = ManagerSettings & (InFolder | InStorage);

interface InFolder {
  /** The folder that holds `sessions.json` and the transcripts. Give this or `storage`. */
  dir: string;
  storage?: undefined;
}

interface InStorage {
  /** Where sessions are kept, such as `memoryStorage()` or `postgresStorage(pool)`. Give this or `dir`. */
  storage: Storage;
  dir?: undefined;
}

export interface ManagerSettings {
  /** The model that answers, unless a step names another. */
  model: ModelSpec;
  /** Writes summaries. `"offline"` picks the built-in extractive summariser. */
  llm: Llm | "offline";
  /** The agent's id, which is part of its keys. The default is `main`. */
  agent?: string;
  config?: ConfigInput;
  /** The agent's working folder. */
  workspace?: string;
  /** Runs the memory flush in place of the default. `false` says that a CLI back end owns the sessions' memory. */
  memoryFlush?: MemoryFlush | false;
  /** Renames or limits the chat commands, and turns them on beyond direct chats. `false` turns them all off, the resets too. */
  commands?: CommandOptions | false;
  /** Replaces tiktoken. Its counts are calibrated against the provider's in the same way. */
  tokenCounter?: TokenCounter;
  /** Asked before `classifyProviderError`, for wordings that it does not know. `undefined` leaves the error to it. */
  classifyError?: (error: unknown) => ProviderError | undefined;
  /**
   * For a host that is frozen or ended after a reply, such as `after` of Next.js. It is given each turn and all work that
   * outlasts one. The promises never reject, and what it throws is ignored.
   */
  waitUntil?: (work: Promise<void>) => void;
  logger?: Logger;
  /** The time in epoch milliseconds. */
  now?: () => number;
}

const count = z.int().positive();
export const modelSchema: z.ZodType = z.strictObject({
  id: z.string().min(1),
  contextWindow: count,
  fallbacks: z.array(z.union([z.string().min(1), z.lazy(() => modelSchema)])).optional(),
  maxOutputTokens: count.optional(),
  api: z.string().optional(),
  auth: z.enum(["api-key", "oauth", "token", "claude-cli"]).optional(),
  maxRequestBytes: count.optional(),
  maxImages: count.optional(),
});

const word = z.string().trim().min(1);
const words = z.union([word, z.array(word), z.literal(false)]).optional();

const optionsSchema = z
  .strictObject({
    dir: z.string().min(1).optional(),
    storage: z
      .custom((value) => isObject(value) && typeof value.updateRow === "function", "expected a Storage")
      .optional(),
    model: modelSchema,
    llm: z.custom((value) => value === "offline" || typeof value === "function", 'expected a function or "offline"'),
    agent: z.string().regex(AGENT_ID, "expected up to 64 letters, digits, dashes and underscores").optional(),
    config: z.unknown().optional(),
    workspace: z.string().min(1).optional(),
    memoryFlush: z.union([aFunction, z.literal(false)]).optional(),
    commands: z.preprocess(
      (value) => (value === false ? {} : value),
      z.strictObject({ compact: words, status: words, allow: aFunction.optional() }).optional(),
    ),
    tokenCounter: aFunction.optional(),
    logger: z.object({ info: aFunction.optional(), warn: aFunction.optional() }).optional(),
    classifyError: aFunction.optional(),
    waitUntil: aFunction.optional(),
    now: aFunction.optional(),
  })
  .refine(({ dir, storage }) => (dir === undefined) !== (storage === undefined), "Give either dir or storage.");

export function checkOptions(options: SessionManagerOptions): void {
  validate(optionsSchema, options, "INVALID_CONFIG", "options for createSessionManager");
}
