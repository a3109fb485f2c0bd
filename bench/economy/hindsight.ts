import { countTokens } from "../../src/budget/counter.js";
import { pruningFor } from "../../src/budget/model-defaults.js";
import { mediaTokensOf, Sizer } from "../../src/budget/sizer.js";
import type { RecordedTurn } from "../../src/cli/simulate/replay.js";
import { type Setting, tariffOf } from "../../src/cli/simulate/simulate.js";
import { redactCredentials } from "../../src/compaction/credentials.js";
import { resolveConfig } from "../../src/config/resolve-config.js";
import { clearingsIn } from "../../src/context/pruning/clearings.js";
import { buildView, type Item } from "../../src/context/view.js";

/** Bills for a recording that fits its window, where the last ten answers stay whole and nothing is summarised. */
export interface Hindsight {
  off: number;
  /** The cheapest choice of requests at which to clear all that is old. */
  best: number;
  /** The cheapest such choice that is never behind `off` after any request. */
  neverBehind: number;
  /** No schedule of whole or partial batches costs less: here a batch rewrites only from the last message that it clears. */
  floor: number;
}

export function hindsightOf(turns: readonly RecordedTurn[], setting: Setting): Hindsight {
  const { prices, cacheLifeMs } = tariffOf(setting);
  const settings = pruningFor(resolveConfig({ contextPruning: { mode: "economy" } }, {}).config, setting.model);
  const sizer = new Sizer(countTokens);
  const sizeOf = ({ message }: Item): number => sizer.message(message) + mediaTokensOf(message);
  const view = buildView(
    turns
      .flatMap(({ input, rest }) => [input, ...rest])
      .map((message, at) => ({ type: "message", id: String(at), timestamp: "", message })),
  );
  const clearings = clearingsIn({ view, sizeOf }, settings, redactCredentials);
  const clearable = [...clearings.keys()];
  const sizes = runningTotals(view.items.map(sizeOf));
  const savings = runningTotals(view.items.map((_, at) => clearings.get(at)?.saving ?? 0));
  const answers = view.items.flatMap(({ message }, at) => (message.role === "assistant" ? at : []));
  const timeOf = (request: number): number => Number(view.items[answers[request] ?? 0]?.stored.timestamp);

  /** The size of the first `end` items, with those before `cleared` cleared. */
  const sizeTo = (end: number, cleared: number): number => (sizes[end] ?? 0) - (savings[Math.min(end, cleared)] ?? 0);
  const costOf = (request: number, before: number, after: number, isFloor: boolean): number => {
    const batch = clearable.filter((at) => at >= before && at < after);
    const isCold = request === 0 || timeOf(request) - timeOf(request - 1) >= cacheLifeMs;
    const read = isCold ? 0 : sizeTo(batch.at(isFloor ? -1 : 0) ?? answers[request - 1] ?? 0, after);
    return read * prices.cacheRead + (sizeTo(answers[request] ?? 0, after) - read) * prices.cacheWrite;
  };
  const off = runningTotals(answers.map((_, request) => costOf(request, 0, 0, false)));

  const cheapest = (isFloor: boolean, mayBeBehind: boolean): number => {
    // The least bill so far, by how many items are cleared.
    let bills = new Map([[0, 0]]);
    for (const request of answers.keys()) {
      const old = answers[request - settings.keepLastAssistants] ?? 0;
      const next = new Map<number, number>();
      for (const [before, bill] of bills)
        for (const after of [before, old]) {
          const total = bill + costOf(request, before, after, isFloor);
          if (mayBeBehind || total <= (off[request + 1] ?? 0))
            next.set(after, Math.min(total, next.get(after) ?? Infinity));
        }
      bills = next;
    }
    return Math.min(...bills.values());
  };
  return {
    off: off.at(-1) ?? 0,
    best: cheapest(false, true),
    neverBehind: cheapest(false, false),
    floor: cheapest(true, true),
  };
}

function runningTotals(values: readonly number[]): number[] {
  const totals = [0];
  for (const value of values) totals.push((totals.at(-1) ?? 0) + value);
  return totals;
}
