import { type Command, InvalidArgumentError } from "commander";
import type { Io } from "../shared/io.js";
import { addExamples, addStoreOptions, nonEmpty, positiveInteger } from "../shared/options.js";
import type { InspectFlags } from "./run.js";

/** The page replaces a file of its name, so a slip must not be able to name a transcript or a store. */
function pagePath(text: string): string {
  if (!/\.html?$/i.test(text)) throw new InvalidArgumentError("Use a name that ends in .html.");
  return text;
}

export function registerInspect(program: Command, io: Io): void {
  const command = program
    .command("inspect")
    .description("show what fills the window, what was pruned or summarised, and cache hits")
    .argument("<key-or-file>", "a session's key or id, or the path of a transcript", nonEmpty)
    .option("--html <file>", "write one page with a chart and the transcript tree", pagePath)
    .option("--window <tokens>", "the model's window (default: the session's own)", positiveInteger);
  addStoreOptions(command, { allAgents: false });
  addExamples(command, "inspect agent:main:chat:42", "inspect ./session.jsonl --window 200000 --html context.html");
  command.action(async (target: string, flags: InspectFlags) => {
    const { runInspect } = await import("./run.js");
    await runInspect(io, target, flags);
  });
}
