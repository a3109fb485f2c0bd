import { LRUCache } from "lru-cache";
import { countTokens, type TokenCounter } from "../../budget/counter.js";
import type { ModelSpec } from "../../budget/model.js";
import { cacheLifeFor, pricesFor } from "../../budget/model-defaults.js";
import { Sizer } from "../../budget/sizer.js";
import type { CompactionProvider } from "../../compaction/provider.js";
import { sectionInstructions } from "../../compaction/safeguard.js";
import type { ConfigInput, Prices } from "../../config/config.js";
import { resolveConfig } from "../../config/resolve-config.js";
import { createSessionManager, type Llm, type Logger, memoryStorage, type StepOptions } from "../../index.js";
import { sumOf } from "../../shared/numbers.js";
import { countInView, oldNamesByAnswer } from "./old-names.js";
import { PrefixCache } from "./prefix-cache.js";
import { Player, type RecordedTurn } from "./replay.js";

export const POLICIES = ["off", "cache-ttl", "economy"] as const;
export type Policy = (typeof POLICIES)[number];

export interface Setting {
  model: ModelSpec;
  config?: ConfigInput;
  /** The system prompt, tools and signal of each step. */
  step?: StepOptions;
  /** Charges for a memory flush before each compaction. */
  memoryFlush?: boolean;
  /** The cache is read only up to where an earlier request ended. */
  breakpoints?: boolean;
  tokenCounter?: TokenCounter;
  /** Writes the summaries in place of the stand-in. */
  plugin?: CompactionProvider;
  logger?: Logger;
  /** Hears the cost so far after each reply, with any summary that it set off. */
  onReply?(cost: number): void;
}

export interface Outcome {
  policy: Policy;
  /** The id of the plugin that wrote the summaries. */
  plugin?: string;
  /** In uncached input tokens: all input, and the output of summaries. The replies' output is the same under any policy. */
  cost: number;
  /** The part of `cost` that went on summaries and memory flushes. */
  summaryCost: number;
  cacheRead: number;
  cacheWrite: number;
  requests: number;
  summaryCalls: number;
  prunings: number;
  compactions: number;
  peakContext: number;
  /** How many times an answer used a name that last appeared over ten rounds earlier. */
  oldNames: number;
  /** How many of those times the name was still in the request. */
  oldNamesInView: number;
}

const SUMMARY_TOKENS = 2000;

/** The manager and the provider count the same texts, under each policy. */
const counts = new LRUCache<string, number>({
  maxSize: 16_000_000,
  sizeCalculation: (_tokens: number, text: string): number => text.length + 64,
  memoMethod: (text: string): number => countTokens(text),
});
const countOnce: TokenCounter = (text) => counts.memo(text);

/** What the provider charges, and for how many milliseconds it keeps a prompt. */
export function tariffOf({ model, config = {} }: Setting): { prices: Prices; cacheLifeMs: number } {
  const resolved = resolveConfig(config, {}).config;
  const cacheLifeMs = cacheLifeFor(resolved, model);
  return { prices: pricesFor(resolved, model, cacheLifeMs), cacheLifeMs };
}

/** Replays turns through a manager in memory, at their own times, and bills each call against a prefix cache. */
export async function simulate(turns: readonly RecordedTurn[], policy: Policy, setting: Setting): Promise<Outcome> {
  const { model, config = {}, step, plugin, tokenCounter = countOnce } = setting;
  const { prices, cacheLifeMs } = tariffOf(setting);
  const sizer = new Sizer(tokenCounter);
  const cache = new PrefixCache(sizer, cacheLifeMs, setting.breakpoints);
  const player = new Player();
  const outcome: Outcome = {
    policy,
    plugin: plugin?.id,
    cost: 0,
    summaryCost: 0,
    cacheRead: 0,
    cacheWrite: 0,
    requests: 0,
    summaryCalls: 0,
    prunings: 0,
    compactions: 0,
    peakContext: 0,
    oldNames: 0,
    oldNamesInView: 0,
  };
  const oldNames = oldNamesByAnswer(turns);

  const charge = (
    request: Parameters<PrefixCache["send"]>[0],
    output: number,
  ): Record<"cacheRead" | "cacheWrite" | "cost", number> => {
    const { cacheRead, cacheWrite } = cache.send(request, player.now());
    const cost = cacheRead * prices.cacheRead + cacheWrite * prices.cacheWrite + output * prices.output;
    outcome.cacheRead += cacheRead;
    outcome.cacheWrite += cacheWrite;
    outcome.cost += cost;
    return { cacheRead, cacheWrite, cost };
  };
  const reply: Llm = async (request) => {
    const { cacheRead, cacheWrite } = charge(request, 0);
    outcome.requests += 1;
    outcome.peakContext = Math.max(outcome.peakContext, cacheRead + cacheWrite);
    const wanted = oldNames.get(player.recorded) ?? [];
    outcome.oldNames += wanted.length;
    outcome.oldNamesInView += countInView(wanted, request);
    return { ...(await player.reply(request)), usage: { input: 0, output: 0, cacheRead, cacheWrite } };
  };
  const takeNotes = (request: Parameters<typeof charge>[0] & { maxTokens?: number }): string => {
    const tokens = Math.floor(Math.min(SUMMARY_TOKENS, model.contextWindow / 25, (request.maxTokens ?? Infinity) / 2));
    const notes = standInNotes(++outcome.summaryCalls, tokens);
    outcome.summaryCost += charge(request, sizer.text(notes)).cost;
    return notes;
  };

  const sessions = createSessionManager({
    storage: memoryStorage(),
    model,
    llm: async (request) => ({ role: "assistant", content: [{ type: "text", text: takeNotes(request) }] }),
    memoryFlush: setting.memoryFlush ? async (request) => void takeNotes(request) : false,
    config: {
      models: config.models,
      contextTokens: config.contextTokens,
      recall: config.recall,
      compaction: { ...config.compaction, provider: plugin?.id, postCompactionSections: [] },
      contextPruning: { ...config.contextPruning, mode: policy, ttl: `${cacheLifeMs}ms` },
    },
    commands: false,
    tokenCounter,
    now: player.now,
    logger: setting.logger,
  });
  if (plugin)
    sessions.registerCompactionProvider({
      id: plugin.id,
      // Its own calls cannot be seen, so it is billed for one that reads all it is given and writes what it returns.
      async summarize(params): Promise<string> {
        const read =
          sumOf(params.messages, (message) => sizer.message(message)) + sizer.text(params.previousSummary ?? "");
        const notes = await plugin.summarize(params);
        if (typeof notes !== "string") return notes;
        const cost = read * prices.cacheWrite + sizer.text(notes) * prices.output;
        outcome.summaryCalls += 1;
        outcome.cacheWrite += read;
        outcome.summaryCost += cost;
        outcome.cost += cost;
        return notes;
      },
    });
  player.afterStep = () => setting.onReply?.(outcome.cost);
  sessions.on("prune", () => outcome.prunings++);
  sessions.on("after_compaction", () => outcome.compactions++);
  try {
    for (const turn of turns) await player.play(sessions, "replay", turn, reply, step);
  } finally {
    await sessions.close();
  }
  return { ...outcome, cost: Math.round(outcome.cost), summaryCost: Math.round(outcome.summaryCost) };
}

/** About `tokens` of text with safeguard's headings. Each is different, so the cache never mistakes it for the last. */
function standInNotes(number: number, tokens: number): string {
  const headings =
    sectionInstructions(Infinity)
      .join()
      .match(/## [\w ]+/g) ?? [];
  return `Summary ${number}\n${headings.join("\n")}\n${" the".repeat(tokens)}`;
}
