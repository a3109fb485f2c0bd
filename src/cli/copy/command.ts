import { type Command, Option } from "commander";
import type { Io } from "../shared/io.js";
import { addExamples, agentOption, configOption, jsonOption, nonEmpty } from "../shared/options.js";

export function registerCopy(program: Command, io: Io): void {
  const command = program
    .command("copy")
    .description("copy sessions between folders and databases; safe to repeat")
    .argument("<from>", "a sessions folder or a postgres:// URL; {agentId} in a path expands", nonEmpty)
    .argument("<to>", "the same for the destination, which is made if need be", nonEmpty)
    .addOption(agentOption())
    .addOption(new Option("--all-agents", "every agent in the source").conflicts("agent"))
    .option("--overwrite", "replace sessions that differ, keeping their transcripts as .bak archives")
    .addOption(configOption())
    .addOption(jsonOption())
    .action(async (from, to, options) => (await import("./copy.js")).copyStores(io, from, to, options));
  addExamples(
    command,
    "copy ./sessions ./backup",
    "copy '~/.openclaw/agents/{agentId}/sessions' \"$DATABASE_URL\" --all-agents",
  );
}
