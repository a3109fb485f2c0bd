import { type AssistantMessage, promptTokens, textOf, toolCallsOf } from "../transcript/message.js";
import { withPromptSize } from "../transcript/server-blocks.js";
import { isBelievable, LEAST_RATIO, type Observation } from "./calibration.js";
import type { ProviderError } from "./provider-error.js";

/** An overflow that came back as a success. */
export interface SilentOverflow extends ProviderError {
  kind: "tokens";
  /** For `truncated`, `limit` is the most that the server is known to read. */
  sign: "stop-reason" | "over-window" | "no-output" | "truncated";
}

export interface SentRequest {
  /** The model's `contextWindow`. */
  window: number;
  /** The size of the request, by the token counter. */
  counted: number;
  /** The size of its plain text alone, if it holds thinking or files, which providers count in their own ways. */
  plain?(): number;
  /** This model's earlier requests, by both counts. */
  earlier?(): readonly Observation[];
  /** Those of them that this request extends, with no edit since and the same system prompt and tools. Oldest first. */
  prefixes?(): readonly Observation[];
  /** The model's tokens for each of the counter's. */
  ratio?: number;
  /** The request holds a compaction by the provider, whose size only the provider knows. */
  isCompacted?: boolean;
}

const OUT_OF_WINDOW = ["model_context_window_exceeded", "model_length"];
const NEARLY_FULL = 0.85;
/** Half the smallest window in use, which is what some servers cut a prompt to. */
const LEAST_KEPT = 1024;
/** From a model whose reports have not been seen to follow its prompts, less than this is taken for a stub's figure. */
const LEAST_KEPT_UNPROVEN = 1500;
/** A prompt that has stopped growing is taken to be cut once it is below this share of what was sent. */
const STALLED_SHARE = 0.7;
const NOTABLE_GROWTH = 1.1;
/** How far reports may stray from a straight line, and so the least shortfall that is told from noise. */
const NOISE = 0.04;
/** The least growth, in tokens, from which anything is concluded. */
const LEAST_GROWTH = 200;

/** Whether an answer shows that its request did not fit, although the provider did not refuse it. */
export function silentOverflowIn(answer: AssistantMessage, sent: SentRequest): SilentOverflow | undefined {
  const { window, counted, ratio = 1 } = sent;
  const { usage } = withPromptSize(answer);
  const reported = promptTokens(usage);
  if (OUT_OF_WINDOW.includes(answer.rawStopReason ?? "")) return { kind: "tokens", sign: "stop-reason" };
  // A provider that ran tools, compacted or cleared has made a prompt of its own, which says nothing about ours.
  const isOurs = usage?.prompt === undefined;
  if (isOurs && reported > window && isBelievable({ counted, reported }))
    return { kind: "tokens", sign: "over-window", attempted: reported };
  const saidNothing = !answer.usage?.output && textOf(answer).trim() === "" && toolCallsOf(answer).length === 0;
  if (answer.stopReason === "length" && saidNothing && (reported || counted * ratio) >= window * NEARLY_FULL)
    return { kind: "tokens", sign: "no-output" };
  if (!isOurs || sent.isCompacted) return undefined;
  const limit = stalledAt(reported, sent) ?? truncatedTo(reported, sent);
  return limit === undefined ? undefined : { kind: "tokens", sign: "truncated", limit };
}

function truncatedTo(reported: number, { counted, plain, earlier, ratio = 1 }: SentRequest): number | undefined {
  const isShortOf = (size: number): boolean => reported < size * Math.min(1, ratio) * STALLED_SHARE;
  if (reported < LEAST_KEPT || !isShortOf(counted)) return undefined;
  const believed = earlier?.().filter(isBelievable) ?? [];
  const proven = new Set(believed.map((one) => one.reported)).size > 1;
  if (!proven && (reported < LEAST_KEPT_UNPROVEN || reported % 100 === 0)) return undefined;

  const certain = plain?.() ?? counted;
  const peak = Math.max(0, ...believed.map((one) => one.reported));
  // A server that has read a prompt of this size before gives no reason to think that it cut this one.
  const isLargest = peak < certain * Math.min(1, ratio);
  const didNotGrow = believed.some((one) => one.reported * 1.02 >= reported && one.counted * NOTABLE_GROWTH <= counted);
  const stalled = proven && isLargest && didNotGrow && peak >= LEAST_KEPT_UNPROVEN && isShortOf(certain);
  if (!stalled && (reported >= certain || isBelievable({ counted: certain, reported }))) return undefined;
  return isLargest ? Math.max(peak, reported) : reported;
}

/**
 * Finds a small cut. Since some prefix, the report has grown by less than any tokenizer could make of the added text,
 * and it is short of what the steady reports up to that prefix predict.
 */
function stalledAt(reported: number, { counted, plain, earlier, prefixes }: SentRequest): number | undefined {
  const hasStalled = (prefix: Observation, size: number): boolean =>
    size - prefix.counted >= Math.max(LEAST_GROWTH, size * NOISE) &&
    reported - prefix.reported < (size - prefix.counted) * LEAST_RATIO;
  const run = reported < LEAST_KEPT ? [] : (prefixes?.() ?? []);
  if (!run.some((prefix) => hasStalled(prefix, counted))) return undefined;

  const certain = Math.min(counted, plain?.() ?? counted);
  const peak = Math.max(reported, ...(earlier?.() ?? run).map((one) => one.reported));
  const isCut = run.some(
    (prefix, at) => hasStalled(prefix, certain) && peak < certain * steadyRate(run.slice(0, at + 1)) * (1 - NOISE),
  );
  return isCut ? peak : undefined;
}

/**
 * The least that these reports give for each counted token, or 0 if they do not lie on one line. They do not where a host
 * or a provider's own tools add to some prompts. What is added to all of them does not raise the slope.
 */
function steadyRate(reports: readonly Observation[]): number {
  const [first, before, last] = [reports[0], reports.at(-2), reports.at(-1)];
  if (!first || !before || !last || first === before || before.counted * 2 < last.counted) return 0;
  const growth = last.counted - first.counted;
  // Round figures are a stub's.
  if (growth < LEAST_GROWTH || reports.every(({ reported }) => reported % 100 === 0)) return 0;
  const slope = (last.reported - first.reported) / growth;
  const isOnLine = ({ counted, reported }: Observation): boolean =>
    Math.abs(first.reported + (counted - first.counted) * slope - reported) <= reported * NOISE;
  return reports.every(isOnLine) ? Math.min(slope, last.reported / last.counted) : 0;
}
