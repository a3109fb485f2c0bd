import { isObject } from "../../shared/json.js";
import type { Entry } from "../../transcript/entry.js";
import { modelMessageOf } from "../../transcript/model-message.js";
import { editOf } from "../edit.js";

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
