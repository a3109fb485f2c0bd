import type { AssistantMessage, ModelMessage } from "./message.js";

/** A tool as the model is told of it. Running it is up to the host. */
export interface Tool {
  name: string;
  description?: string;
  /** A JSON Schema. */
  parameters?: Record<string, unknown>;
}

/** What an `Llm` is asked: a prompt that fits the model's window, and how to send it. */
export interface LlmRequest {
  /** The model's id as configured, such as `anthropic/claude-sonnet-4-5`. */
  model: string;
  /**
   * The id of the manager's own model, if a setting chose `model` in its place. An `Llm` that cannot reach `model`
   * should then throw, and not send the text elsewhere.
   */
  insteadOf?: string;
  /** The key of the session that the call is made for. */
  key?: string;
  /** How long the prompt should stay cached, in milliseconds. Pruning goes by the same figure. */
  cacheLife?: number;
  system?: string;
  tools?: Tool[];
  /** A copy, which the callee may change. */
  messages: ModelMessage[];
  maxTokens?: number;
  /** What the window has left for the answer, in tokens, for an API that demands a limit where the host has set none. */
  answerRoom?: number;
  /**
   * The request continues a tool loop whose earlier thinking is not in `messages`. For an API that wants a loop to
   * begin with thinking, as Claude does when it is `enabled`, turn thinking off for this call.
   */
  thinkingDropped?: boolean;
  purpose: "reply" | "summary" | "memory";
  signal: AbortSignal;
  /** Set in a background turn: the options for `silenceFilter`, if the answer is streamed. */
  silence?: { background?: boolean; heartbeat?: boolean };
  /** A streaming `Llm` calls this as it shows text to the user. A failed call is then not retried. */
  markDelivered?: () => void;
}

/**
 * The one model port. It throws the provider's errors as they are. A streaming host streams inside it.
 *
 * @example
 * ```ts
 * import type { Llm } from "threadkeep";
 *
 * const counter: Llm = async ({ messages }) => ({
 *   role: "assistant",
 *   content: [{ type: "text", text: `I can see ${messages.length} messages.` }],
 * });
 * ```
 */
export type Llm = (request: LlmRequest) => Promise<AssistantMessage>;
