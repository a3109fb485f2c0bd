import { isObject } from "../../shared/json.js";
import type { Entry } from "../../transcript/entry.js";
import { promptTokens } from "../../transcript/message.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { isCount } from "../../transcript/parse-line.js";
import { editOf } from "../edit.js";
import type { View } from "../view.js";

/** The reason in the edits that `cache-ttl` pruning records. */
export const CACHE_TTL = "cache-ttl";

/**
 * The time of the last request or pruning, in epoch milliseconds. It goes by position and not by the latest time,
 * so one entry from a clock that ran ahead cannot hold pruning off for good.
 */
export function cacheTouchedAt(branch: readonly Entry[]): number | undefined {
  const last = branch.findLast((entry) => Number.isFinite(touchOf(entry)));
  return last && touchOf(last);
}

function touchOf(entry: Entry): number | undefined {
  if (entry.type === "custom" && entry.customType === "openclaw.cache-ttl") {
    const noted = isObject(entry.data) && entry.data.timestamp;
    return typeof noted === "number" ? noted : Date.parse(entry.timestamp);
  }
  const touches = modelMessageOf(entry)?.role === "assistant" || editOf(entry)?.reason === CACHE_TTL;
  return touches ? Date.parse(entry.timestamp) : undefined;
}

/** The life of the cache that the last request to this model bought, if its answer said. */
export function statedCacheLife({ all }: View, model: string): number | undefined {
  const last = all.findLast(({ entry }) => entry.threadkeep?.request?.model === model)?.stored;
  return last?.role === "assistant" && isCount(last.cacheLife) ? last.cacheLife : undefined;
}

/** A smaller read may be of a system prompt that other conversations keep warm. */
const WHOLE_READ = 0.9;

/** The longest pause, in milliseconds, after which this model has reported the previous prompt as still cached. */
export function longestPauseSurvived({ all, branch }: View, model: string): number {
  let longest = 0;
  let previous: { at: number; prompt: number } | undefined;
  for (const { entry, stored, follows } of all) {
    if (stored.role !== "assistant" || entry.threadkeep?.request?.model !== model) continue;
    if (previous?.prompt && (stored.usage?.cacheRead ?? 0) >= previous.prompt * WHOLE_READ)
      longest = Math.max(longest, Date.parse(branch[follows]?.timestamp ?? "") - previous.at || 0);
    previous = { at: Date.parse(entry.timestamp), prompt: promptTokens(stored.usage) };
  }
  return longest;
}
