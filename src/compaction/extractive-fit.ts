import type { TokenCounter } from "../budget/counter.js";
import { byteLength } from "../shared/platform/bytes.js";

const SEARCH_STEPS = 10;
/** More than any tokenizer packs into a token of real text. It keeps huge candidates away from the counter. */
const MAX_BYTES_PER_TOKEN = 16;

/** Bytes follow tokens across scripts far better than characters do. */
export const sizeOf = (text: string): number => byteLength(text);

/**
 * Renders as many of the items, which come best first, as fit in `maxTokens`; "" if none does. An item that is too
 * large does not block the smaller ones after it. `count` is called about ten times.
 */
export function renderBest<Item extends { text: string }>(
  items: readonly Item[],
  render: (chosen: Item[]) => string,
  maxTokens: number,
  count: TokenCounter,
): string {
  const sized = items.map((item) => ({ item, size: sizeOf(item.text) }));
  const total = sized.reduce((sum, { size }) => sum + size, 0);
  let best = "";
  let low = 0;
  let high = Math.min(total, maxTokens * MAX_BYTES_PER_TOKEN);
  for (let step = 0, room = high; step <= SEARCH_STEPS && low < high; step++, room = (low + high) / 2) {
    const chosen: Item[] = [];
    let left = room;
    for (const { item, size } of sized) {
      if (size > left) continue;
      left -= size;
      chosen.push(item);
    }
    const text = chosen.length > 0 ? render(chosen) : "";
    if (text !== "" && count(text) > maxTokens) high = room;
    else [best, low] = [text, room];
  }
  return best;
}
