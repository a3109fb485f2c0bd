/** Plain text in a message. */
export interface TextBlock {
  type: "text";
  text: string;
  textSignature?: string;
}

/** An image, held as its bytes. */
export interface ImageBlock {
  type: "image";
  /** Base64. */
  data: string;
  mimeType: string;
}

/** A model's reasoning, with the signature that its provider needs to take it back. */
export interface ThinkingBlock {
  type: "thinking";
  thinking: string;
  thinkingSignature?: string;
  redacted?: boolean;
}

/** A model's request to run a tool. Answer it with a `toolResult` message whose `toolCallId` is this `id`. */
export interface ToolCallBlock {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  thoughtSignature?: string;
  /**
   * The call waits for someone's approval, so a missing result means that its tool did not run. With `false` it waits
   * too, but its tool may have run, as one that a client runs.
   */
  awaitingApproval?: boolean;
}

type Letters<Word> = Word extends `${infer First}${infer Rest}` ? First | Letters<Rest> : never;

/**
 * A name other than `text`, `image`, `thinking` and `toolCall`. TypeScript cannot subtract from `string`, and `string`
 * would keep `Block` from narrowing, so this matches a name with a character, or a first letter, that those four lack.
 */
type OtherType = `${string}${Letters<"bcdfjpqrsuvwyz_-.:/">}${string}` | `${Letters<"aeghklmnox">}${string}`;

/** A block that Threadkeep does not interpret, such as a file. It comes back unchanged. */
export interface OtherBlock {
  type: OtherType;
  [field: string]: unknown;
}

/** A block of which nothing is known but that it has a `type`, as a provider's client may declare it. */
export interface LooseBlock {
  type: string;
  [field: string]: unknown;
}

type KnownBlock = TextBlock | ImageBlock | ThinkingBlock | ToolCallBlock;

/**
 * A part of a message's content. It narrows on `type`, and may have a provider's own fields.
 *
 * @example
 * ```ts
 * const answer = await session.step(llm);
 * for (const block of answer.content) {
 *   if (block.type === "text") await send(block.text);
 * }
 * ```
 */
export type Block = KnownBlock | (KnownBlock & Record<string, unknown>) | OtherBlock;

/** Token counts of one call. `input` excludes cached tokens: the prompt is `input + cacheRead + cacheWrite`. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `output` that was spent on reasoning. */
  reasoning?: number;
  /** The size of the prompt, where the counts above are sums over several passes on the server. 0 if it is not known. */
  prompt?: number;
  totalTokens?: number;
  /** In a stored answer, a `total` of 0 is a price only with `known: true`. */
  cost?: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number; known?: boolean };
}

/** Why a model stopped. After `toolUse` it waits for the results of its calls. */
export type StopReason = "stop" | "length" | "toolUse" | "error" | "aborted" | "deferred";

/** What a person, or a system event such as a heartbeat, says to the model. */
export interface UserMessage {
  role: "user";
  content: string | Block[];
  timestamp?: number;
  /** Who wrote it, where several people share a session. */
  senderId?: string;
  /** What the model is told to call the writer, in a chat that several people share. */
  speaker?: string;
  /** The `messageId` of the turn that stored it. */
  idempotencyKey?: string;
  provenance?: { kind: "external_user" | "inter_session" | "internal_system"; [field: string]: unknown };
}

/** A model's answer. Only `role` and `content` are required; the rest is filled in when it is stored. */
export interface AssistantMessage {
  role: "assistant";
  content: Block[];
  stopReason?: StopReason;
  /** The provider's own word for why it stopped. */
  rawStopReason?: string;
  usage?: Usage;
  api?: string;
  provider?: string;
  model?: string;
  responseId?: string;
  errorMessage?: string;
  /** How long the cache that this call bought lives, in milliseconds, if that is not what the request asked for. */
  cacheLife?: number;
  /** Set by an adapter whose guardrails judge an answer once it is stored. A turn that breaks off first withdraws it. */
  provisional?: boolean;
  timestamp?: number;
}

/** The `customType` of an entry which says that the last answer's calls no longer wait for approval. */
export const TOOL_STARTED = "threadkeep-tool-started";

/** The `customType` of the entry that follows a provisional answer once it has passed. */
export const ANSWER_PASSED = "threadkeep-answer-passed";

/** What a tool returned for one call. */
export interface ToolResultMessage {
  role: "toolResult";
  toolCallId: string;
  toolName?: string;
  content: Block[];
  isError?: boolean;
  /** Stored, but never sent to the model. */
  details?: unknown;
  timestamp?: number;
}

/** A shell command that the user ran. The model sees it as a user message. */
export interface BashExecutionMessage {
  role: "bashExecution";
  command: string;
  output: string;
  exitCode?: number;
  cancelled?: boolean;
  truncated?: boolean;
  excludeFromContext?: boolean;
  timestamp?: number;
}

/** Text from the host. The model sees it as a user message. */
export interface CustomMessage {
  role: "custom";
  customType: string;
  content: string | Block[];
  display?: boolean;
  details?: unknown;
  timestamp?: number;
}

/** What a model can be sent. */
export type ModelMessage = UserMessage | AssistantMessage | ToolResultMessage;

/** What a transcript can store. */
export type Message = ModelMessage | BashExecutionMessage | CustomMessage;

export const isText = (block: Block): block is TextBlock => block.type === "text" && typeof block.text === "string";
export const isImage = (block: Block): block is ImageBlock => block.type === "image";
export const isToolCall = (block: Block): block is ToolCallBlock => block.type === "toolCall";
export const isThinking = (block: Block): block is ThinkingBlock => block.type === "thinking";
/** Thinking, or the block that Anthropic gives in place of thinking that it withholds. */
export const isReasoning = (block: Block): boolean => isThinking(block) || block.type === "redacted_thinking";

export function blocksOf({ content }: { content: string | Block[] }): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

/** The text blocks of a message, joined by newlines. */
export function textOf(message: { content: string | Block[] }): string {
  return blocksOf(message)
    .filter(isText)
    .map((block) => block.text)
    .join("\n");
}

/** The tool calls of a message. */
export function toolCallsOf(message: { content: string | Block[] }): ToolCallBlock[] {
  return blocksOf(message).filter(isToolCall);
}

/** The call was cut off, so its tool calls may be half written and its usage incomplete. */
export function wasInterrupted({ stopReason }: AssistantMessage): boolean {
  return stopReason === "aborted" || stopReason === "error";
}

/** The provider stopped before the end of its answer, to rest from its own tools or after a compaction. */
export function isPaused(message: ModelMessage): boolean {
  if (message.role !== "assistant") return false;
  const reason = message.rawStopReason;
  return (reason === "pause_turn" || reason === "compaction") && !blocksOf(message).some(isToolCall);
}

/** The model has finished its reply: it waits for no tool and was not cut off. */
export function isFinalAnswer(message: ModelMessage): boolean {
  return (
    message.role === "assistant" && !wasInterrupted(message) && !isPaused(message) && !message.content.some(isToolCall)
  );
}

/** The whole prompt of a call. Cached tokens take room in the window like any others. */
export function promptTokens(usage: Usage | undefined): number {
  if (usage?.prompt !== undefined) return usage.prompt;
  return usage ? (usage.input || 0) + (usage.cacheRead || 0) + (usage.cacheWrite || 0) : 0;
}

/** A heartbeat, a cron job or another prompt that no person wrote. */
export function isSystemEvent(message: Message): boolean {
  return message.role === "user" && message.provenance?.kind === "internal_system";
}

export function wasCutShort(answer: AssistantMessage): boolean {
  return answer.stopReason === "length" || wasInterrupted(answer) || isPaused(answer);
}
