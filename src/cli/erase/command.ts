import type { Command } from "commander";
import type { Io } from "../shared/io.js";
import { addExamples, addStoreOptions, KEY_HELP, nonEmpty } from "../shared/options.js";

export function registerErase(program: Command, io: Io): void {
  const command = program
    .command("erase")
    .description("remove a conversation, or all of one person's, for good")
    .argument("[key]", KEY_HELP, nonEmpty)
    .option("--owner <owner>", "everything of this person's", nonEmpty)
    .option("--workspace <folder>", "the workspace, whose memory notes go too", nonEmpty)
    .option("--dry-run", "list the conversations, and remove nothing")
    .action(async (key, options) => (await import("./erase.js")).eraseSessions(io, key, options));
  addExamples(addStoreOptions(command), "erase --owner telegram:42 --dry-run", "erase agent:main:chat:42");
}
