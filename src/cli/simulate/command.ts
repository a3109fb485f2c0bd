import type { Command } from "commander";
import type { Io } from "../io.js";
import { addExamples, configOption, jsonOption, nonEmpty, positiveInteger } from "../options.js";

export interface SimulateFlags {
  model?: string;
  window?: number;
  systemTokens?: number;
  memoryFlush?: boolean;
  breakpoints?: boolean;
  config?: string;
  json?: boolean;
}

export function registerSimulate(program: Command, io: Io): void {
  const command = program
    .command("simulate")
    .description("replay a transcript under each pruning mode and compare the cost; calls no model")
    .argument("<transcript>", "the path of a transcript", nonEmpty)
    .option("--model <id>", "provider/model-id, for its prices (default: the last that answered)", nonEmpty)
    .option("--window <tokens>", "the model's window (default: the configured one, or 200000)", positiveInteger)
    .option("--system-tokens <tokens>", "the size of your system prompt and tools (default: none)", positiveInteger)
    .option("--memory-flush", "charge for a memory flush before each compaction")
    .option("--breakpoints", "read the cache only up to where an earlier request ended, as Anthropic does")
    .addOption(configOption())
    .addOption(jsonOption());
  addExamples(command, "simulate ./session.jsonl", "simulate ./session.jsonl --model openai/gpt-5 --window 128000");
  command.action(async (transcript: string, flags: SimulateFlags) => {
    const { runSimulate } = await import("./run.js");
    await runSimulate(io, transcript, flags);
  });
}
