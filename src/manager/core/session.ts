import type { ModelSpec } from "../../budget/model.js";
import type { Pin } from "../../context/pins.js";
import type { MemoryNote, Recalled, RecallOptions, SearchHit, SearchOptions } from "../../recall/original.js";
import type { Target } from "../../routing/target.js";
import type { Checkpoint } from "../../store/checkpoint.js";
import type { SessionEntry } from "../../store/session-entry.js";
import type { MessageInput } from "../../transcript/accept-message.js";
import type { Entry } from "../../transcript/entry.js";
import type { HostEntry } from "../../transcript/host-entry.js";
import type { Llm, LlmRequest, Tool } from "../../transcript/llm.js";
import type { AssistantMessage, Message, ModelMessage, ToolCallBlock } from "../../transcript/message.js";
import type { UsageTotal } from "../../transcript/usage.js";

/** An aborted wait rejects with the signal's reason. */
export interface Abortable {
  signal?: AbortSignal;
}

/** What goes into a request beside the conversation. */
export interface StepOptions extends Abortable {
  system?: string;
  tools?: Tool[];
  /** Another model for this step: in full, or by an id or alias from the `models` configuration. */
  model?: ModelSpec | string;
}

/** The options of `session.compact`. */
export interface CompactOptions extends Abortable {
  /** What this summary must keep. */
  instructions?: string;
  /** Leaves the recent tail, and does nothing unless some message is older than that. */
  keepRecent?: boolean;
  /** The summary is a stopgap, which the next good compaction redoes from the originals. */
  provisional?: boolean;
}

/** What `session.compact` did, with the context's size before and after. */
export interface CompactionResult {
  /** False if there was nothing to summarise, a hook cancelled it, or the conversation changed under the summariser. */
  compacted: boolean;
  tokensBefore: number;
  tokensAfter: number;
  summary?: string;
  /** The summary is a stopgap, which the next good compaction redoes from the originals. */
  provisional?: boolean;
}

/** What the model would be sent now, as `session.context` gives it. */
export interface SessionContext {
  messages: ModelMessage[];
  /** The size of the request that these messages would make, in the model's tokens. */
  tokens: number;
  /** The system prompt that was given or, failing that, one that pi stored in the transcript. */
  system?: string;
}

/** Where a session stands: its model, how full its context is, and what is waiting. */
export interface SessionStatus {
  key: string;
  /** `undefined` until the first write. */
  sessionId: string | undefined;
  row: SessionEntry | undefined;
  /** Where the transcript is. */
  transcript: string | undefined;
  model: string;
  /** The size of the context. */
  tokens: number;
  /** The effective window. */
  contextWindow: number;
  /** The size above which the history is compacted. */
  threshold: number;
  /** How many stored messages are in the context, not counting the summary. */
  messageCount: number;
  compactionCount: number;
  /** Whether the summary is a stopgap. */
  provisional: boolean;
  pins: Pin[];
  /** The calls of the last answer that can still be given a result, such as those that await approval. */
  pendingCalls: ToolCallBlock[];
}

/** A message of the conversation, as `messages` gives it. */
export interface ShownMessage {
  /** The id of its entry. */
  id: string;
  message: Message;
  /** The ids of all alternatives at this place, its own included, oldest first. */
  versions: string[];
}

/** Fields to set, where `undefined` removes one, or a function from a copy of the row to such fields. */
export type RowUpdate = Partial<SessionEntry> | ((row: SessionEntry) => Partial<SessionEntry>);

/** One conversation. A turn's session goes on working after the turn, like one from `open`. */
export interface Session {
  readonly key: string;
  /** In a turn, aborts when the turn is stopped. Give it to tools. What its listeners write at once is still stored. */
  readonly signal: AbortSignal | undefined;

  /**
   * Builds a request that fits, calls the model, recovers from overflow, stores the answer and returns it.
   *
   * @example
   * ```ts
   * import { toolCallsOf } from "threadkeep";
   *
   * for (;;) {
   *   const calls = toolCallsOf(await session.step(llm, { system, tools }));
   *   if (calls.length === 0) break;
   *   for (const call of calls) {
   *     await session.append({ role: "toolResult", toolCallId: call.id, content: "What the tool returned." });
   *   }
   * }
   * ```
   */
  step(llm: Llm, options?: StepOptions): Promise<AssistantMessage>;
  /** The first part of `step`: a request that fits. It may shorten results or compact to get there. */
  prepare(options?: StepOptions): Promise<LlmRequest>;
  /** Stores the answer to the prepared request, and returns it as stored. */
  record(answer: Extract<MessageInput, { role: "assistant" }>, options?: Abortable): Promise<AssistantMessage>;
  /**
   * Given the provider's error for the prepared request, makes room or leaves out what may have been refused, and gives
   * the request to try next. It rethrows an error that a retry would not cure, and throws `CONTEXT_OVERFLOW` after three
   * recoveries from an overflow in a row.
   */
  recover(error: unknown, options?: Abortable): Promise<LlmRequest>;
  /** Says that some of the current answer has reached the user, so that the call is not retried if it fails. */
  markDelivered(): void;

  /** The present view, as `step` would send it if it fits. No model call, no write. */
  context(options?: StepOptions): Promise<SessionContext>;
  /**
   * Stores messages, and `custom` entries that the model never sees: all of them or, if one is malformed, none.
   * Resolves to their entries' ids.
   */
  append(
    messages: MessageInput | HostEntry | ReadonlyArray<MessageInput | HostEntry>,
    options?: Abortable,
  ): Promise<string[]>;
  /**
   * Summarises the history now. It keeps a recent tail only with `keepRecent`, or if `compaction.keepRecentTokens` is set.
   *
   * @example
   * ```ts
   * await session.compact({ instructions: "Keep the order numbers." });
   * ```
   */
  compact(options?: CompactOptions): Promise<CompactionResult>;
  /**
   * Ranks the notes and the messages in reach, as they were stored, whether pruned, summarised or in view. The best is first.
   *
   * @example
   * ```ts
   * const [hit] = await session.search("delivery address");
   * const original = hit && (await session.recall(hit.id));
   * ```
   */
  search(query: string, options?: SearchOptions): Promise<SearchHit[]>;
  /** One page of a message as it was stored. A unique start of its id, of four characters or more, is enough. */
  recall(id: string, options?: RecallOptions): Promise<Recalled>;
  /** This conversation's memory notes, oldest first. They outlast resets, but not a deletion. */
  notes(options?: Abortable): Promise<MemoryNote[]>;
  /** The last `limit` (100) stored entries, or those just before the entry `before`, oldest first. */
  history(options?: Abortable & { limit?: number; before?: string }): Promise<Entry[]>;
  /** The conversation as a person sees it: the last `limit` (100) messages, or those before `before`, oldest first. */
  messages(options?: Abortable & { limit?: number; before?: string }): Promise<ShownMessage[]>;
  /** Takes a message, named by its entry id or `messageId`, out of the context, `messages`, search and summaries. */
  retract(id: string, options?: Abortable): Promise<void>;
  status(options?: Abortable): Promise<SessionStatus>;
  /** Every paid call since the last reset, by model and purpose: summaries, notes and discarded answers too. */
  usage(options?: Abortable): Promise<UsageTotal[]>;
  /**
   * Changes the row, atomically across processes, and resolves to the new row once it would survive a crash of the process.
   * In a folder, a power cut can undo it for another second, or up to a minute in a large store.
   */
  update(change: RowUpdate, options?: Abortable): Promise<SessionEntry>;

  /**
   * Keeps text in the context, word for word, until a reset. A pin with a `name` replaces the last of that name.
   *
   * @example
   * ```ts
   * await session.pin("Answer in French.", { name: "language" });
   * ```
   */
  pin(text: string, options?: Abortable & { name?: string }): Promise<void>;
  /** Removes a pin by its name or, if it has none, by its text. Resolves to whether there was one. */
  unpin(nameOrText: string, options?: Abortable): Promise<boolean>;

  /** Queues text that the model gets at the start of the next turn. A reset discards it. */
  notify(text: string, options?: Abortable): Promise<void>;
  /**
   * Goes on from an earlier entry, or with `null` from nothing. The path that is left stays in the transcript.
   * `summary` tells the model about it: give the text, or `true` to have it written.
   */
  branch(entryId: string | null, options?: Abortable & { summary?: string | boolean }): Promise<void>;
  /** The last 25 compactions, oldest first. */
  checkpoints(options?: Abortable): Promise<Checkpoint[]>;
  /** Goes on from a checkpoint, in a new transcript. The present one stays as it is. */
  restore(checkpointId: string, options?: Abortable): Promise<void>;
  /** Starts another conversation, which must be new, with a copy of this one as it is now or was at a checkpoint. */
  fork(target: Target, options?: Abortable & { checkpoint?: string }): Promise<Session>;
}
