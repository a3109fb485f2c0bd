import { hashOf } from "../shared/hash.js";
import { memoBounded, memoByIdentity, memoLatest } from "../shared/memo.js";
import { sumOf } from "../shared/numbers.js";
import type { Pace } from "../shared/pacer.js";
import { byteLength } from "../shared/platform/bytes.js";
import type { Tool } from "../transcript/llm.js";
import { mediaWithin, textBesideMedia } from "../transcript/media-within.js";
import {
  type Block,
  blocksOf,
  isText,
  isThinking,
  isToolCall,
  type ModelMessage,
  textOf,
  wasInterrupted,
} from "../transcript/message.js";
import { countableText } from "../transcript/server-blocks.js";
import { countTokens, countTokensPaced, type TokenCounter } from "./counter.js";
import { estimateTokens } from "./estimate.js";
import { estimateOf } from "./media/estimate.js";

/** What providers wrap around a message. The figure for a result is fitted to Anthropic's reports. */
const WRAPPER_TOKENS = { user: 6, assistant: 6, toolResult: 12 };
const CALL_WRAPPER_TOKENS = 20;

const SAMPLES = 64;
const SAMPLE_LENGTH = 512;

/** The part of a request that is not conversation. */
export interface Frame {
  system?: string;
  tools?: Tool[];
}

export interface FrameSize {
  /** Counted only when asked, since a transcript may know the sum already. */
  counts(): { system: number; tools: number };
  /** A guess at their sum, which needs no encoder. */
  estimate(): number;
  bytes: number;
  hash: string;
}

/** An image or a file, or a block that holds one. */
export const isMedia = (block: Block): boolean => mediaWithin(block).length > 0;

export function mediaCount({ content }: ModelMessage): number {
  let count = 0;
  if (typeof content !== "string") for (const block of content) count += mediaWithin(block).length;
  return count;
}

/** An estimate, in the model's own tokens: what a tokenizer does to text says nothing about the cost of an image. */
export function mediaTokensOf({ content }: ModelMessage, model: string = ""): number {
  return typeof content === "string"
    ? 0
    : sumOf(content, (block) => sumOf(mediaWithin(block), (media) => estimateOf(media, model)));
}

export const bytesOf: (message: ModelMessage) => number = memoByIdentity((message: ModelMessage) =>
  byteLength(JSON.stringify(message.content)),
);

export function textLengthOf({ content }: ModelMessage): number {
  if (typeof content === "string") return content.length;
  let length = 0;
  for (const block of content) if (isText(block)) length += block.text.length;
  return length;
}

/** Counting more text than this at once can hold the event loop for tens of milliseconds. */
export const isSlowToCount = (message: ModelMessage): boolean => textLengthOf(message) > SAMPLES * SAMPLE_LENGTH;

/** Shared, since a host that makes a manager for each request gives each the same prompt. */
const hashOfFrame = memoLatest((system: string, schemas: string) => hashOf(`${system}\0${schemas}`, 16));

/** Counts the parts of requests with one counter, each part once. Its figures are not calibrated, and leave out media. */
export class Sizer {
  readonly text: TokenCounter = (text) => (text === "" ? 0 : this.counter.call(undefined, text));
  readonly message: (message: ModelMessage) => number;
  private readonly sampled: (message: ModelMessage) => number;
  private readonly countedAhead = new WeakMap<ModelMessage, number>();
  private readonly frames = memoBounded<ReturnType<FrameSize["counts"]>>(256);
  /** Most steps have the frame of the one before. */
  private readonly latest = memoLatest((system: string, schemas: string) => this.sizeOfFrame(system, schemas));

  constructor(private readonly counter: TokenCounter) {
    this.message = memoByIdentity((message: ModelMessage) => {
      const known = this.countedAhead.get(message);
      if (known !== undefined) return known;
      const dropsCalls = message.role === "assistant" && wasInterrupted(message);
      const sent = blocksOf(message).filter((block) => !(dropsCalls && isToolCall(block)));
      return WRAPPER_TOKENS[message.role] + sumOf(sent, (block) => this.block(block));
    });
    this.sampled = memoByIdentity((message: ModelMessage) => {
      const text = textOf(message);
      const starts = Array.from({ length: SAMPLES }, (_, at) => Math.floor((at * text.length) / SAMPLES));
      const tokens = sumOf(starts, (start) => this.text(text.slice(start, start + SAMPLE_LENGTH).toWellFormed()));
      return Math.ceil((tokens * text.length) / (SAMPLES * SAMPLE_LENGTH));
    });
  }

  messageWithin(message: ModelMessage, window: number): number {
    return this.estimateBeyond(message, window) ?? this.message(message);
  }

  /** Does the work of `messageWithin` a little at a time. A host's counter is only ever given whole texts. */
  async countAhead(message: ModelMessage, window: number, pace: Pace): Promise<void> {
    if (this.counter !== countTokens || !isSlowToCount(message) || this.countedAhead.has(message)) return;
    await pace();
    if (this.estimateBeyond(message, window) === undefined) {
      const blocks = blocksOf(message);
      let tokens = this.message({ ...message, content: blocks.filter((block) => !isText(block)) });
      for (const { text } of blocks.filter(isText)) tokens += await countTokensPaced(text, pace);
      this.countedAhead.set(message, tokens);
    }
    await pace();
  }

  /** A message whose text is far beyond `window` will be cut before it is sent, so samples of it are enough. */
  private estimateBeyond(message: ModelMessage, window: number): number | undefined {
    const most = Math.max(2 * window, 2 * SAMPLES * SAMPLE_LENGTH);
    const estimate = textLengthOf(message) > most ? this.sampled(message) : 0;
    return estimate > most ? estimate : undefined;
  }

  frame({ system = "", tools = [] }: Frame): FrameSize {
    return this.latest(system, tools.length > 0 ? JSON.stringify(tools) : "");
  }

  private sizeOfFrame(system: string, schemas: string): FrameSize {
    const hash = hashOfFrame(system, schemas);
    const counts = (): { system: number; tools: number } =>
      this.frames(hash, () => ({ system: this.text(system), tools: this.text(schemas) }));
    const estimate = (): number => estimateTokens(system) + estimateTokens(schemas);
    return { hash, bytes: byteLength(system) + byteLength(schemas), counts, estimate };
  }

  private block(block: Block): number {
    if (isText(block)) return this.text(block.text);
    if (isThinking(block)) return this.text(block.thinking);
    if (isToolCall(block)) return CALL_WRAPPER_TOKENS + this.text(JSON.stringify([block.name, block.arguments]));
    return this.text(isMedia(block) ? textBesideMedia(block) : countableText(block));
  }
}
