import { counted, formatCount } from "../shared/output.js";
import type { Part, PartKind, Reduction, Report } from "./report.js";

const PART_NAMES: Record<PartKind, string> = {
  system: "System prompt and tools",
  unrecorded: "System prompt and tools (inferred)",
  summary: "Summary",
  pins: "Pins",
  recalled: "Recalled passages",
  user: "User messages",
  assistant: "Assistant text",
  thinking: "Thinking",
  calls: "Tool calls",
  results: "Results",
  media: "Images and files",
};

/** A reason that is not here is shown as it was stored. */
const MEANINGS = new Map([
  ["provider", "done by the provider"],
  ["manual", "asked for"],
  ["auto-threshold", "over the threshold"],
  ["overflow-retry", "refused as too large"],
  ["precheck", "the request would not fit"],
  ["size", "the transcript was too large"],
  ["timeout-retry", "a request timed out"],
  ["economy", "pruned: rereading it cost more"],
  ["cache-ttl", "pruned: cache expired"],
  ["image-cleanup", "images of older turns"],
  ["shorten", "oversized results"],
  ["shorten-newest", "still too large"],
  ["drop-media", "too many bytes or images"],
  ["thinking-refused", "refused by the provider"],
]);

const CHANGE_NAMES = new Map([
  ["shorten", "shortened"],
  ["clear", "cleared"],
  ["clearArguments", "arguments cleared"],
  ["dropMedia", "without media"],
  ["leaveOut", "without what was refused"],
  ["cleanImages", "without images"],
  ["replace", "replaced"],
  ["omit", "left out"],
]);

export const percent = (part: number, whole: number): string => `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;

export const entryCount = (count: number): string => (count === 1 ? "1 entry" : `${formatCount(count)} entries`);

/** In UTC. */
export const minuteOf = (time: string | undefined): string => time?.slice(0, -8).replace("T", " ") ?? "";

export const partName = ({ kind, tool }: Part): string => PART_NAMES[kind] + (tool === undefined ? "" : `: ${tool}`);

export function whatOf({ kind, provisional, changes = [] }: Reduction): string {
  if (kind !== "edit") return provisional ? "provisional compaction" : kind;
  const done = changes.map(({ op, count }) =>
    op === "dropThinking" ? "thinking dropped" : `${formatCount(count)} ${CHANGE_NAMES.get(op) ?? op}`,
  );
  return done.join(", ") || kind;
}

export function whyOf({ kind, reason }: Reduction): string {
  if (kind === "compaction" && reason === "economy") return "rereading it cost more";
  return reason ? (MEANINGS.get(reason) ?? reason) : "not recorded";
}

export const sizesOf = ({ tokensBefore, tokensAfter }: Reduction): string =>
  [tokensBefore, tokensAfter].map((tokens) => (tokens === undefined ? "?" : formatCount(tokens))).join(" → ");

export function fillOf({ context: { tokens }, budget }: Report): string {
  if (!budget) return "The window is not recorded; give it with --window.";
  const { window, threshold } = budget;
  const distance = `${formatCount(Math.abs(threshold - tokens))} ${tokens > threshold ? "over" : "under"}`;
  return `${percent(tokens, window)} of the ${formatCount(window)} window, ${distance} the threshold of ${formatCount(threshold)}.`;
}

export function cacheOf({ cache, totals }: Report): string {
  if (totals.requests === 0) return "No request has reported its usage.";
  return (
    `${formatCount(cache.hits)} of ${counted(totals.requests, "request")} hit the cache. ` +
    `Of ${formatCount(cache.promptTokens)} prompt tokens, ${formatCount(cache.readTokens)} ` +
    `(${percent(cache.readTokens, cache.promptTokens)}) were read from it and ${formatCount(cache.writtenTokens)} written to it.`
  );
}

export function reductionsOf({ totals: { compactions, edits, resets } }: Report): string {
  const all = [counted(compactions, "compaction"), counted(edits, "edit")];
  return [...all, ...(resets > 0 ? [counted(resets, "reset")] : [])].join(", ");
}
