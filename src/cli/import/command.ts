import { type Command, Option } from "commander";
import type { Io } from "../shared/io.js";
import { addExamples, agentOption, configOption, jsonOption, nonEmpty } from "../shared/options.js";

export function registerImport(program: Command, io: Io): void {
  const command = program
    .command("import")
    .description("bring in conversations of OpenClaw, pi, OpenAI or Anthropic; safe to repeat")
    .argument("<from>", "OpenClaw's state folder, pi's sessions, or a .json file of messages", nonEmpty)
    .argument("<to>", "a store, which is made if need be; {agentId} in a path expands", nonEmpty)
    .addOption(agentOption())
    .addOption(new Option("--all-agents", "every agent of OpenClaw").conflicts("agent"))
    .option("--chat <id>", "the chat that the messages become (default: the file's name)", nonEmpty)
    .option("--owner <id>", "whose chats the messages or pi's sessions become", nonEmpty)
    .option("--model <id>", "the model that wrote the messages' answers, as provider/name", nonEmpty)
    .addOption(configOption())
    .addOption(jsonOption())
    .action(async (from, to, options) => (await import("./import.js")).importInto(io, from, to, options));
  addExamples(
    command,
    "import ~/.openclaw './sessions/{agentId}' --all-agents",
    "import ~/.pi/agent/sessions ./sessions",
    "import chat.json ./sessions --chat 42 --owner ana",
  );
}
