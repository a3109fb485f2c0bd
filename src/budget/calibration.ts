import { clamp } from "../shared/numbers.js";

/** How a model's token counts relate to the counter's. */
export interface Calibration {
  /** For what is added to a prompt of known size. */
  added: number;
  /** For a whole request, which may hold other kinds of text than what was added lately. */
  whole: number;
  /** Tokens that the provider adds to every request, such as its preamble for tools. */
  overhead: number;
}

/** The same text by our count and by the provider's. */
export interface Observation {
  counted: number;
  reported: number;
}

export const UNCALIBRATED: Calibration = { added: 1, whole: 1, overhead: 0 };

export const LEAST_RATIO = 0.4;
const MOST_RATIO = 8;
/** That of Claude from 4.7, on English. */
const HIGHEST_USUAL_RATIO = 1.8;
/** The most that a provider is known to add on its own. */
const USUAL_OVERHEAD = 700;
/** Each newer observation leaves this much of the weight of those before it. */
const DECAY = 0.9;
/** What was believed before weighs as much as this many observed tokens. */
const PRIOR_WEIGHT = 30;
const LARGE_REQUEST_WEIGHT = 500;

/** Whether some tokenizer could give this figure for a whole request. Stubs and truncating servers give others. */
export function isBelievable({ counted, reported }: Observation): boolean {
  return reported >= counted * LEAST_RATIO && reported <= counted * MOST_RATIO + USUAL_OVERHEAD;
}

/** The most that text is likely to take, even if the ratio has yet to be learned. */
export function textAtMost(counted: number, { whole }: Calibration): number {
  return counted * Math.max(whole, HIGHEST_USUAL_RATIO) + USUAL_OVERHEAD;
}

/** Learns from the growth between consecutive requests, oldest first, and from the newest whole request. */
export function calibrate(prior: Calibration, growth: readonly Observation[], latest?: Observation): Calibration {
  let counted = 0;
  let reported = 0;
  for (const step of growth) {
    if (step.reported < step.counted * LEAST_RATIO || step.reported > step.counted * MOST_RATIO * 2) continue;
    counted = counted * DECAY + step.counted;
    reported = reported * DECAY + step.reported;
  }
  const blend = (ratio: number, weight: number): number =>
    clamp((reported + ratio * weight) / (counted + weight), LEAST_RATIO, MOST_RATIO);
  if (!latest || !isBelievable(latest) || latest.counted <= 0) {
    const added = blend(prior.added, PRIOR_WEIGHT);
    return { added, whole: Math.max(added, prior.whole), overhead: prior.overhead };
  }
  // Growth by a few words is mostly wrapping, and must not outvote what a large request has shown.
  // A request that came out smaller than expected is no such evidence: the server may have cut it.
  const added =
    latest.counted > USUAL_OVERHEAD * 2
      ? blend(Math.max(latest.reported / latest.counted, Math.min(1, prior.added)), LARGE_REQUEST_WEIGHT)
      : blend(prior.added, PRIOR_WEIGHT);
  const overhead = clamp(latest.reported - latest.counted * added, 0, USUAL_OVERHEAD);
  const whole = Math.max(added, (latest.reported - overhead) / latest.counted);
  return { added: counted > 0 ? added : whole, whole, overhead };
}
