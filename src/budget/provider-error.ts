import * as concept from "./provider-error-concepts.js";
import { type Counts, countsIn } from "./provider-error-counts.js";
import { type ErrorReading, readError } from "./provider-error-reading.js";

/** What a provider's refusal means for the request. */
export interface ProviderError {
  /**
   * `tokens`: the context window is exceeded. `bytes`: the body, a string or the images are too large.
   * `thinking`: a replayed thinking block was rejected. `other`: a smaller request is not the cure.
   */
  kind: "tokens" | "bytes" | "thinking" | "other";
  /** For `tokens`: the request's size by the provider's count, with the room for the answer where it names that. */
  attempted?: number;
  /** For `tokens`: the most that the provider accepts. */
  limit?: number;
}

/** Authentication, payment, timeout and rate limit. */
const NEVER_ABOUT_SIZE = [401, 402, 408, 429, 504];

/** Reads an SDK's error, a response body or a string: by its codes first, then by its meaning. Never throws. */
export function classifyProviderError(error: unknown): ProviderError {
  return classify(readError(error));
}

/** A rate limit, an outage or a timeout: another model, or a later attempt, may succeed. */
export function isTransientError(error: unknown): boolean {
  const reading = readError(error);
  const { statuses, codes, texts } = reading;
  if (classify(reading).kind !== "other" || codes.includes("insufficient quota")) return false;
  if (statuses.some((status) => status === 408 || status === 429 || status >= 500)) return true;
  const words = [...codes, ...texts];
  return (
    !statuses.includes(402) && (says(words, concept.RATE) || (statuses.length === 0 && says(words, concept.OUTAGE)))
  );
}

/** The counts of a refusal that names the room asked for the answer. */
export function answerCountsIn(error: unknown): Counts {
  return (
    readError(error)
      .texts.map(countsIn)
      .find(({ output, limit }) => output && limit) ?? {}
  );
}

function says(texts: string[], pattern: RegExp): boolean {
  return texts.some((text) => pattern.test(text));
}

function classify(reading: ErrorReading): ProviderError {
  const { statuses, codes, texts } = reading;
  if (says(codes, concept.WINDOW_CODE)) return overflow(reading, texts);
  const words = [...codes, ...texts];
  if (statuses.some((status) => NEVER_ABOUT_SIZE.includes(status))) return { kind: "other" };
  if (says(words, concept.RATE)) return { kind: "other" };
  if (says(words, concept.BILLING) && !says(texts, concept.NAMED_WINDOW)) return { kind: "other" };

  // Each text is judged alone, so that a wrapper's words never combine with those of its cause.
  const aboutTokens = texts.filter((text) => excessIn(text) === "tokens");
  if (aboutTokens.length > 0) return overflow(reading, aboutTokens);
  if (statuses.includes(413) || says(words, concept.PAYLOAD_CODE)) return { kind: "bytes" };
  if (texts.some((text) => excessIn(text) === "bytes")) return { kind: "bytes" };
  return { kind: says(texts, concept.THINKING) ? "thinking" : "other" };
}

function excessIn(text: string): "tokens" | "bytes" | undefined {
  if (concept.NO_ROOM_LEFT.test(text)) return "tokens";
  if (concept.OTHER_LIMIT.test(text)) return undefined;
  if (!/\btokens?\b/.test(text) && (concept.OTHER_UNIT.test(text) || concept.OTHER_FIELD.test(text))) return undefined;
  const aboutWindow = concept.WINDOW.test(text) && (text.includes("token") || !concept.BYTE_UNIT.test(text));
  const { attempted = 0, limit = Infinity } = countsIn(text);
  if (aboutWindow && attempted > limit && !isAboutOutputAlone(text)) return "tokens";
  if (!concept.EXCESS.test(text) || isAboutOutputAlone(text)) return undefined;
  // "Context deadline exceeded" has both a subject and an excess.
  if (concept.OUTAGE.test(text) && !/tokens|length|window|size|(?:is|input) too long/.test(text)) return undefined;
  if (aboutWindow) return "tokens";
  if (concept.PAYLOAD.test(text)) return "bytes";
  return concept.INPUT.test(text) ? "tokens" : undefined;
}

function isAboutOutputAlone(text: string): boolean {
  return concept.OUTPUT.test(text) && !concept.INPUT.test(text.replace(/\bmessage:|finish the message/g, ""));
}

function overflow(reading: ErrorReading, texts: string[]): ProviderError {
  const counts: Counts[] = texts.map(countsIn);
  const stated = counts.find((count) => count.attempted && count.limit) ?? counts.find((c) => c.attempted || c.limit);
  const attempted = reading.attempted ?? stated?.attempted;
  const limit = reading.limit ?? stated?.limit;
  // The answer alone would fill the window, so no input is small enough.
  if (limit && (stated?.output ?? 0) >= limit) return { kind: "other" };
  return { kind: "tokens", ...(attempted && { attempted }), ...(limit && { limit }) };
}
