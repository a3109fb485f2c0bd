import o200k from "tiktoken/encoders/o200k_base";
import { wordCounterOf } from "./counter-ranks.js";
import type * as node from "./encoder.js";

/** A bundle carries the ranks with it. */
export const loadEncoder: typeof node.loadEncoder = () =>
  wordCounterOf((o200k as unknown as { bpe_ranks: string }).bpe_ranks);
