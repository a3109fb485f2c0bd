import type { CompactionConfig } from "../config/config.js";
import type { ModelMessage } from "../transcript/message.js";

/** What a compaction plugin is given to summarise. */
export interface SummarizeParams {
  /** The key of the session that is being summarised. */
  key: string;
  /** All that the summary replaces, without the model's reasoning. It can be far more than a model's window. */
  messages: ModelMessage[];
  previousSummary?: string;
  /** The configured instructions, and the focus of a manual compaction. */
  customInstructions?: string;
  summarizationInstructions: Pick<CompactionConfig, "identifierPolicy" | "identifierInstructions">;
  /** Aborts with the caller's signal, and after `compaction.timeoutSeconds`. */
  signal: AbortSignal;
}

/**
 * A plugin that writes summaries. `compaction.provider` selects it by `id`.
 *
 * @example
 * ```ts
 * sessions.registerCompactionProvider({
 *   id: "mine",
 *   summarize: ({ messages, previousSummary, signal }) => mySummariser(messages, previousSummary, signal),
 * });
 * ```
 */
export interface CompactionProvider {
  id: string;
  label?: string;
  /** After an error, a refusal, the silent token or blank text the built-in summariser takes over. An abort or a timeout is rethrown instead. */
  summarize(params: SummarizeParams): Promise<string> | string;
}
