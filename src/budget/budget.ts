import type { Config } from "../config/config.js";
import type { ModelSpec } from "./model.js";

/** How a model's window is shared out, in that model's tokens. */
export interface Budget {
  /** The effective window. */
  window: number;
  /** Above this size the history is compacted. */
  threshold: number;
  /** The largest prompt that still leaves room for an answer. */
  limit: number;
  /** How much recent history a compaction keeps. */
  keepRecent: number;
}

/** The defaults suit large windows. In a small one, each shrinks to a share of it. */
export function budgetFor(
  model: Pick<ModelSpec, "contextWindow" | "maxOutputTokens">,
  { compaction, contextTokens }: Pick<Config, "compaction" | "contextTokens">,
): Budget {
  const window = Math.min(model.contextWindow, contextTokens ?? Number.POSITIVE_INFINITY);
  const scaled = (usual: number, share: number): number => Math.min(usual, Math.floor(window * share));
  const asked = Math.max(
    compaction.reserveTokens ?? scaled(16_384, 0.2),
    compaction.reserveTokensFloor ?? scaled(20_000, 0.25),
  );
  // A reserve that was meant for a larger model would leave nothing to talk in.
  const reserve = asked < window * 0.9 ? asked : Math.floor(window / 2);
  const answerRoom = Math.min(model.maxOutputTokens ?? scaled(10_000, 0.125), reserve);
  return {
    window,
    threshold: Math.min(window - reserve, Math.floor(window * (compaction.thresholdRatio ?? 1))),
    limit: window - answerRoom,
    keepRecent: compaction.keepRecentTokens ?? scaled(20_000, 0.2),
  };
}
