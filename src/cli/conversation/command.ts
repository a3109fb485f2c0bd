import { type Command, InvalidArgumentError, Option } from "commander";
import type { Io } from "../shared/io.js";
import { addExamples, addStoreOptions, KEY_HELP, nonEmpty, positiveInteger } from "../shared/options.js";

const OR_ARCHIVE = `${KEY_HELP}; or an archive's file, session id or key`;

function onSession(program: Command, name: string, description: string, help: string = KEY_HELP): Command {
  return program.command(name).description(description).argument("<key>", help, nonEmpty);
}

function httpUrl(text: string): string {
  const isPlain = /^https?:\/\//i.test(text) && URL.canParse(text) && !new URL(text).password;
  if (!isPlain)
    throw new InvalidArgumentError("Use an http or https URL with no password, such as http://localhost:8080/v1.");
  return text;
}

export function registerHistory(program: Command, io: Io): void {
  const command = onSession(program, "history", "show a session's latest entries", OR_ARCHIVE)
    .option("--limit <n>", "how many entries", positiveInteger, 20)
    .option("--before <entry id>", "show those before this entry", nonEmpty)
    .option("--full", "do not shorten long text")
    .action(async (key, options) => (await import("./history.js")).showHistory(io, key, options));
  addExamples(
    addStoreOptions(command, { allAgents: false }),
    "history 42 --store ./sessions",
    "history main --limit 200 --json",
  );
}

export function registerExport(program: Command, io: Io): void {
  const command = onSession(program, "export", "print a session's whole history, summarised parts included", OR_ARCHIVE)
    .addOption(new Option("--format <format>", "the output").choices(["markdown", "jsonl"]).default("markdown"))
    .action(async (key, options) => (await import("./export.js")).exportSession(io, key, options));
  addStoreOptions(command, { allAgents: false, json: false });
  addExamples(command, "export agent:main:chat:42 > chat.md", "export 42 --format jsonl | gzip > chat.jsonl.gz");
}

export function registerCompact(program: Command, io: Io): void {
  const command = onSession(program, "compact", "summarise a session now, offline or with a model")
    .option("--url <url>", "the base URL of a Chat Completions server (default: summarise offline)", httpUrl)
    .option("--model <name>", "the server's name for its model (default: the session's)", nonEmpty)
    .option("--api-key-env <variable>", "the environment variable that holds the server's key", nonEmpty)
    .option("--instructions <text>", "what the model's summary should dwell on", nonEmpty)
    .option("--window <tokens>", "the window (default: the row's, or the configuration's)", positiveInteger)
    .action(async (key, options) => (await import("./compact.js")).compactSession(io, key, options));
  addExamples(
    addStoreOptions(command, { allAgents: false }),
    "compact agent:main:chat:42",
    "compact 42 --url http://localhost:8080/v1 --model qwen3 --window 32000",
  );
}
