import { findModel } from "../../budget/model.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import type { Io } from "../shared/io.js";
import { UsageError } from "../shared/options.js";
import { counted, formatCount, print, printJson, safeLine, table, warn, withProgress } from "../shared/output.js";
import { ASSUMED_WINDOW } from "../shared/row-model.js";
import { expandPath, loadSettings } from "../shared/settings.js";
import { loadPlugin } from "./plugin.js";
import { readTurns } from "./replay.js";
import { type Outcome, POLICIES, simulate, tariffOf } from "./simulate.js";

export interface SimulateFlags {
  model?: string;
  window?: number;
  systemTokens?: number;
  memoryFlush?: boolean;
  breakpoints?: boolean;
  plugin?: string;
  config?: string;
  json?: boolean;
}

export async function runSimulate(io: Io, transcript: string, flags: SimulateFlags): Promise<void> {
  const path = expandPath(transcript, io);
  const { windows, configInput } = await loadSettings(io, flags.config);
  const turns = await readTurns(path, { warn: (message) => warn(io, message) }).catch((cause: unknown) => {
    throw new ThreadkeepError("INVALID_ARGUMENT", `Cannot read ${path} as a transcript. ${messageOf(cause)}`, {
      cause,
    });
  });
  const last = turns.flatMap(({ rest }) => rest).findLast((message) => message.role === "assistant");
  if (!last)
    throw new ThreadkeepError("INVALID_ARGUMENT", `${path} holds no answered message. Give a session's .jsonl file.`);

  const recorded = `${last.provider ?? "unknown"}/${last.model ?? "unknown"}`;
  const { id } = findModel(flags.model ?? recorded, { id: recorded, contextWindow: ASSUMED_WINDOW }, windows.models);
  const contextWindow =
    flags.window ??
    Math.min(
      windows.models[id]?.contextWindow ?? windows.contextTokens ?? ASSUMED_WINDOW,
      windows.contextTokens ?? Infinity,
    );
  const { systemTokens = 0, memoryFlush = false, breakpoints = false } = flags;
  if (systemTokens >= contextWindow) throw new UsageError("--system-tokens must be less than the window.");
  const setting = {
    model: { id, contextWindow },
    config: { ...configInput, contextTokens: undefined },
    step: { system: " the".repeat(systemTokens), signal: io.signal },
    memoryFlush,
    breakpoints,
  };

  const plugin = flags.plugin === undefined ? undefined : await loadPlugin(expandPath(flags.plugin, io));
  // A plugin that fails is replaced by the stand-in, whose figures must not pass for its own.
  const logger = { warn: (message: string): void => warn(io, message) };
  const policies: Outcome[] = [];
  await withProgress(io, "Replaying", async (update) => {
    for (const policy of POLICIES) {
      update(`Replaying under ${policy}`);
      policies.push(await simulate(turns, policy, setting));
      if (plugin) policies.push(await simulate(turns, policy, { ...setting, plugin, logger }));
    }
  });
  if (plugin && policies.every(({ compactions }) => compactions === 0))
    warn(io, "Nothing was compacted, so the plugin made no difference. Give a smaller --window.");
  const { prices, cacheLifeMs } = tariffOf(setting);
  if (flags.json)
    return printJson(io, {
      transcript: path,
      model: id,
      contextWindow,
      systemTokens,
      memoryFlush,
      breakpoints,
      prices,
      cacheLifeMs,
      policies,
    });
  print(
    io,
    `${counted(policies[0]?.requests ?? 0, "request")} to ${safeLine(id)}, in a window of ${formatCount(contextWindow)}.`,
    `Cost is in uncached input tokens: cache reads ${prices.cacheRead}, writes ${prices.cacheWrite}, summaries' output ${prices.output}. The cache lives ${cacheLifeMs / 1000}s.`,
    "",
    tableOf(policies),
    "",
    "Old names: of the paths and names that an answer used after over ten rounds, the share still in its request.",
    "A replay cannot show whether the model works as well with less in view.",
  );
}

function tableOf(outcomes: readonly Outcome[]): string {
  const off = outcomes[0]?.cost ?? 0;
  const rows = outcomes.map(({ policy, plugin, cost, summaryCost, prunings, compactions, peakContext, ...names }) => [
    plugin === undefined ? policy : `${policy} + ${plugin}`,
    formatCount(cost),
    `${(off / cost).toFixed(2)}×`,
    ...[summaryCost, prunings, compactions].map(formatCount),
    names.oldNames > 0 ? `${Math.floor((100 * names.oldNamesInView) / names.oldNames)}%` : "-",
    formatCount(peakContext),
  ]);
  const heading = [
    "Mode",
    "Cost",
    "Off ÷ this",
    "On summaries",
    "Prunings",
    "Compactions",
    "Old names",
    "Peak context",
  ];
  return table([heading, ...rows], [1, 2, 3, 4, 5, 6, 7]);
}
