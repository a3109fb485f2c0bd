import type { Message } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import type { RecordedTurn } from "../../src/cli/simulate/replay.js";
import { filler } from "../support/harness.js";

type Range = [least: number, most: number];

/** Sizes are in tokens. */
export interface Shape {
  steps: number;
  callsPerTurn: Range;
  /** The share of calls that are large, and the sizes of their arguments and results. */
  large?: { share: number; argument?: Range; result?: Range };
  result?: Range;
  user?: Range;
  answer?: Range;
  /** The share of turns that follow a pause of ten minutes. */
  pauses?: number;
}

export const SHAPES = {
  "large reads": { steps: 300, callsPerTurn: [2, 14], large: { share: 0.15, result: [2000, 8000] } },
  "large writes": { steps: 300, callsPerTurn: [2, 14], large: { share: 0.2, argument: [1000, 5000] } },
  "many small calls": { steps: 800, callsPerTurn: [10, 40], result: [20, 300] },
  "plain chat": { steps: 300, callsPerTurn: [0, 0], user: [10, 300], answer: [50, 900], pauses: 0.1 },
} satisfies Record<string, Shape>;

export function workload(shape: Shape, seed: number): RecordedTurn[] {
  const { callsPerTurn, large, result = [20, 300], user = [10, 80], answer = [30, 200], pauses = 0.03 } = shape;
  let state = Math.imul(seed, 0x9e3779b1) >>> 0;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const within = ([least, most]: Range) => least + Math.floor(random() * (most - least + 1));
  let time = Date.UTC(2026, 0, 1);
  const after = (seconds: Range) => {
    time += within(seconds) * 1000;
    return time;
  };

  const turns: RecordedTurn[] = [];
  for (let step = 0; step < shape.steps; step++) {
    const timestamp = after(random() < pauses ? [600, 600] : [10, 90]);
    const input = { role: "user" as const, content: filler(within(user), `u${step}`), timestamp };
    const rest: Message[] = [];
    for (let calls = within(callsPerTurn); calls > 0 && step < shape.steps - 1; calls--, step++) {
      const big = large && random() < large.share ? large : undefined;
      const args = {
        path: `src/file-${within([1, 40])}.ts`,
        text: filler(within(big?.argument ?? [0, 15]), `c${step}`),
      };
      const call = toolCall("tool", args, `call_${step}`);
      const text = filler(within(big?.result ?? result), `r${step}`);
      rest.push(
        { ...toolCallAnswer(call), timestamp: after([2, 15]) },
        { role: "toolResult", toolCallId: call.id, content: [{ type: "text", text }] },
      );
    }
    rest.push({ ...textAnswer(filler(within(answer), `a${step}`)), timestamp: after([2, 15]) });
    turns.push({ input, rest });
  }
  return turns;
}
