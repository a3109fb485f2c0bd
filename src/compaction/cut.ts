import { pendingCallsOf } from "../context/progress.js";
import type { View } from "../context/view.js";
import { boundariesOutside } from "../transcript/pairs.js";

/**
 * The index of the first message to keep. It keeps about `keep` tokens, and always the newest round. A boundary that
 * is not `safe` moves back to the call, unless that would keep more than `most`; then it moves on past the results.
 */
export function findCut(
  sizes: readonly number[],
  safe: readonly boolean[],
  keep: number,
  most: number = Infinity,
): number {
  let cut = sizes.length;
  let kept = 0;
  let keptAtCut = 0;
  for (let index = sizes.length - 1; index >= 0; index--) {
    const roundBegun = keptAtCut + (sizes[cut - 1] ?? 0) <= keep;
    kept += sizes[index] ?? 0;
    if (!safe[index]) continue;
    if (cut < sizes.length && (!roundBegun || kept > Math.max(keep, most))) break;
    [cut, keptAtCut] = [index, kept];
  }
  return cut;
}

/**
 * For each index of a view's items, and for their end, whether the history may be cut before it.
 * The newest calls wait for their results, unless they are `givenUp`: the model is about to be told that none will come.
 */
export function safeCuts(view: View, givenUp: boolean): boolean[] {
  const { items, pairs } = view;
  const spans: Array<[number, number]> = [];
  const waiting = pendingCallsOf(view)[0]?.item;
  for (const { callAt, resultAt } of pairs) {
    const stillRunning = resultAt === undefined && items[callAt] === waiting && !givenUp;
    spans.push([callAt, stillRunning ? items.length : (resultAt ?? callAt)]);
  }
  // A transcript is cut in stored order, so an answer stays with the messages that it was moved ahead of.
  items.forEach((item, at) => {
    let last = at;
    while ((items[last + 1]?.index ?? Infinity) < item.index) last += 1;
    if (last > at) spans.push([at, last]);
  });
  return boundariesOutside(spans, items.length);
}
