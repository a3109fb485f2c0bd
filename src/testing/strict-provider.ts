import { countTokens, type TokenCounter } from "../budget/counter.js";
import * as z from "../shared/schema.js";
import { validate } from "../shared/validate.js";
import type { Llm, LlmRequest } from "../transcript/llm.js";
import type { AssistantMessage } from "../transcript/message.js";
import { API_MODES, STRICT_APIS, type StrictApi } from "./api-modes.js";
import { imageCount, type RequestMeter, requestBytes, requestMeter } from "./request-meter.js";
import { COMMON_RULES } from "./request-rules.js";
import { playScript, type Script } from "./scripted-llm.js";
import { loopBeginsWithThinking, signaturesMatchPrefix, signed } from "./signatures.js";

/** The limits that a `strictProvider` enforces, and how it answers. */
export interface StrictProviderOptions {
  /** The most tokens that the prompt and `maxTokens` may take together. */
  contextWindow: number;
  /** Answers the accepted requests: an `Llm` or a script. By default every answer is "OK.". */
  reply?: Script;
  /** Multiplies the count of text, as a model with another tokenizer would. Default 1. */
  tokenRatio?: number;
  /** Default: the `o200k_base` count. */
  countTokens?: TokenCounter;
  /** Adds the checks and limits of one family of APIs, and signs answers as it does. */
  api?: StrictApi;
  /** Every answer begins with thinking. */
  think?: boolean;
  /** A thinking signature covers the system prompt, the tools and all earlier messages. */
  bindThinking?: boolean;
  /** A prompt that is too long loses its oldest messages instead of being refused. */
  truncate?: boolean;
  maxRequestBytes?: number;
  maxImages?: number;
}

/** What a `strictProvider` has accepted and refused so far. */
export interface StrictProviderStats {
  accepted: number;
  /** Too many tokens, bytes or images. */
  refusedForSize: number;
  invalid: number;
  /** With `truncate`: the accepted requests that were cut. */
  truncated?: number;
}

/** What `strictProvider` gives: an `Llm` that counts what it accepts and refuses. */
export interface StrictProvider extends Llm {
  readonly stats: StrictProviderStats;
}

const limitsSchema = z.object({
  contextWindow: z.int().positive(),
  tokenRatio: z.number().positive().default(1),
  api: z.enum(STRICT_APIS).optional(),
  think: z.boolean().default(false),
  bindThinking: z.boolean().default(false),
  truncate: z.boolean().default(false),
  maxRequestBytes: z.int().positive().optional(),
  maxImages: z.int().nonnegative().optional(),
});

/**
 * An `Llm` that refuses what a real provider would: requests that are too large or not valid.
 *
 * @example
 * ```ts
 * import { strictProvider } from "threadkeep/testing";
 *
 * const llm = strictProvider({ contextWindow: model.contextWindow });
 * await sessions.turn("chat-42", text, (session) => session.step(llm));
 * console.log(llm.stats.refusedForSize);
 * ```
 */
export function strictProvider(options: StrictProviderOptions): StrictProvider {
  const limits = validate(limitsSchema, options, "INVALID_ARGUMENT", "strictProvider options");
  const meter = requestMeter(options.countTokens ?? countTokens, limits.tokenRatio);
  const reply = playScript(options.reply ?? ((): string => "OK."));
  const stats: StrictProviderStats = {
    accepted: 0,
    refusedForSize: 0,
    invalid: 0,
    ...(limits.truncate && { truncated: 0 }),
  };
  const mode = limits.api && API_MODES[limits.api];
  const { maxRequestBytes = mode?.maxRequestBytes, maxImages = mode?.maxImages } = limits;
  const rules = [
    ...COMMON_RULES,
    ...(mode?.rules ?? []),
    ...(limits.bindThinking ? [signaturesMatchPrefix] : []),
    ...(limits.think && limits.api === "anthropic" ? [loopBeginsWithThinking] : []),
  ];

  async function llm(request: LlmRequest): Promise<AssistantMessage> {
    request.signal?.throwIfAborted();
    for (const rule of rules) {
      const complaint = rule(request);
      if (complaint === undefined) continue;
      stats.invalid++;
      throw apiError(400, complaint);
    }
    const whole = meter.prompt(request);
    const refusal =
      payloadRefusal(request, maxRequestBytes, maxImages) ??
      (limits.truncate ? undefined : windowRefusal(whole, request.maxTokens, limits.contextWindow));
    if (refusal) {
      stats.refusedForSize++;
      throw refusal;
    }
    stats.accepted++;
    const { read, input } = cutToFit(request, whole, limits.contextWindow, meter);
    if (input < whole) stats.truncated = (stats.truncated ?? 0) + 1;
    const said = await reply(read);
    const answer = mode || limits.think || limits.bindThinking ? signed(said, request, limits) : said;
    const output = meter.answer(answer.content);
    return { ...answer, usage: { input, output, cacheRead: 0, cacheWrite: 0, totalTokens: input + output } };
  }
  return Object.assign(llm, { stats });
}

/** As Ollama does: the oldest messages go, and a last one that is still too long is cut to half the window. */
function cutToFit(
  request: LlmRequest,
  whole: number,
  window: number,
  meter: RequestMeter,
): { read: LlmRequest; input: number } {
  let read = request;
  let input = whole;
  while (input > window && read.messages.length > 1) {
    read = { ...read, messages: read.messages.slice(1) };
    input = meter.prompt(read);
  }
  return { read, input: input > window ? Math.ceil(window / 2) : input };
}

function payloadRefusal(request: LlmRequest, maxRequestBytes?: number, maxImages?: number): Error | undefined {
  if (maxRequestBytes !== undefined && requestBytes(request) > maxRequestBytes) {
    return apiError(413, `Request exceeds the maximum size of ${maxRequestBytes} bytes`, "request_too_large");
  }
  if (maxImages !== undefined && imageCount(request) > maxImages) {
    return apiError(400, `too many images: ${imageCount(request)} > ${maxImages}`);
  }
  return undefined;
}

function windowRefusal(input: number, maxTokens: number | undefined, window: number): Error | undefined {
  if (input + (maxTokens ?? 0) <= window) return undefined;
  return maxTokens
    ? apiError(400, `input length and max_tokens exceed context limit: ${input} + ${maxTokens} > ${window}`)
    : apiError(400, `prompt is too long: ${input} tokens > ${window} maximum`);
}

/** Shaped like an SDK's error rather than a `ThreadkeepError`, since it stands for one. */
function apiError(status: number, message: string, type: string = "invalid_request_error"): Error {
  return Object.assign(new Error(`${status} ${message}`), { status, error: { type, message } });
}
