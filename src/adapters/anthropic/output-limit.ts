/** The client refuses to wait for more than 21,333 tokens without streaming. */
const MOST_UNSTREAMED = 21_000;
const USUAL_STREAMED = 32_000;
/** For another maker's model behind this API, whose limit is not known. */
const USUAL_ELSEWHERE = 8192;

const OPUS_4 = /claude-opus-4(?:[.-][01])?(?![.-]?\d(?!\d))/;
/** The first row that matches gives a model's longest answer. */
const LIMITS: ReadonlyArray<[RegExp, number]> = [
  [/claude-3[.-]5/, 8192],
  [/claude-3-(?:haiku|sonnet|opus)/, 4096],
  [OPUS_4, 32_000],
  [/claude-(?:3[.-]7|haiku-4|sonnet-4(?![.-]6)|opus-4[.-]5)/, 64_000],
  [/claude/, 128_000],
];

export interface OutputLimit {
  /** `max_tokens`, where the host has set none. */
  usual: number;
  /** The most that the model, and its window, allow. */
  most: number;
  /** Above this, the client demands streaming. */
  unstreamed: number;
}

export function outputLimitOf(model: string, streams: boolean, room: number = Infinity): OutputLimit {
  const own = LIMITS.find(([pattern]) => pattern.test(model))?.[1];
  const unstreamed = OPUS_4.test(model) ? 8192 : MOST_UNSTREAMED;
  const most = Math.min(own ?? Infinity, room);
  const usual = own === undefined ? USUAL_ELSEWHERE : streams ? USUAL_STREAMED : MOST_UNSTREAMED;
  return { usual: Math.min(usual, most), most, unstreamed };
}
