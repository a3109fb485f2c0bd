import type { Command } from "commander";
import type { Io } from "../shared/io.js";
import { addExamples, configOption, jsonOption, nonEmpty, positiveInteger } from "../shared/options.js";
import type { SimulateFlags } from "./run.js";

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
    .option("--plugin <module>", "also replay with the compaction plugin that this module exports by default", nonEmpty)
    .addOption(configOption())
    .addOption(jsonOption());
  addExamples(command, "simulate ./session.jsonl", "simulate ./session.jsonl --model openai/gpt-5 --window 128000");
  command.action(async (transcript: string, flags: SimulateFlags) => {
    const { runSimulate } = await import("./run.js");
    await runSimulate(io, transcript, flags);
  });
}
