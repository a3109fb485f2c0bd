import { mediaTokensOf } from "../../budget/sizer.js";
import type { PruningConfig } from "../../config/config.js";
import { sumOf } from "../../shared/numbers.js";
import { textOf } from "../../transcript/message.js";
import { applyChange, type Change } from "../edit.js";
import type { Measure } from "../measure.js";
import type { Item, View } from "../view.js";
import { prunableResults } from "./prunable.js";

const GAP = "\n...\n";
/** Puts an image on the scale of `minPrunableToolChars`. */
const CHARS_PER_TOKEN = 4;

/** Trims old results and then, if the request is still large, clears the oldest. At most one change for each. */
export function planPruning(
  { view, tokens, sizeOf }: Pick<Measure, "tokens" | "sizeOf"> & { view: View },
  window: number,
  settings: PruningConfig,
): Change[] {
  const { softTrimRatio, softTrim, hardClearRatio, hardClear, minPrunableToolChars } = settings;
  if (tokens / window < softTrimRatio) return [];
  const changes = new Map<string, Change>();
  let size = tokens;
  // Only clearing goes by what has been saved, and trimming alone need count nothing.
  const mayClear = hardClear.enabled && tokens / window >= hardClearRatio;
  const make = (item: Item, change: Change): Item => {
    const changed = { ...item, message: applyChange(item.message, change) };
    if (mayClear) size -= sizeOf(item) - sizeOf(changed);
    changes.set(change.id, change);
    return changed;
  };

  const { maxChars, headChars: head, tailChars: tail } = softTrim;
  const longest = Math.max(maxChars, head + tail + GAP.length);
  const trimmed = prunableResults(view, settings).map((item) =>
    textOf(item.message).length > longest
      ? make(item, { op: "shorten", id: item.entry.id, head, tail, gap: GAP })
      : item,
  );

  // A result that is cleared already may have a note on how to recall it after its placeholder.
  const isCleared = (item: Item): boolean =>
    item.message !== item.stored && textOf(item.message).startsWith(hardClear.placeholder);
  const clearable = trimmed.filter((item) => charsOf(item) > hardClear.placeholder.length && !isCleared(item));
  if (mayClear && sumOf(clearable, charsOf) >= minPrunableToolChars) {
    for (const item of clearable) {
      if (size / window < hardClearRatio) break;
      make(item, { op: "clear", id: item.entry.id, text: hardClear.placeholder });
    }
  }
  return [...changes.values()];
}

function charsOf({ message }: Item): number {
  return textOf(message).length + mediaTokensOf(message) * CHARS_PER_TOKEN;
}
