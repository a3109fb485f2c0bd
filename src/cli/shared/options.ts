import { type Command, InvalidArgumentError, Option } from "commander";
import { AGENT_ID } from "../../store/key-segment.js";

/** What `addStoreOptions` parses, for `withStores` and `withStore`. */
export interface StoreOptions {
  store?: string;
  agent?: string;
  allAgents?: boolean;
  config?: string;
  json?: boolean;
}

/** A wrong combination of arguments. The exit code is 2. */
export class UsageError extends Error {}

export function agentId(text: string): string {
  if (!AGENT_ID.test(text)) throw new InvalidArgumentError("Use up to 64 letters, digits, dashes and underscores.");
  return text.toLowerCase();
}

export function positiveInteger(text: string): number {
  if (!/^\d{1,15}$/.test(text) || Number(text) === 0) throw new InvalidArgumentError("Use a whole number above 0.");
  return Number(text);
}

/** An unset shell variable must not silently select the default store. */
export function nonEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

export const storeOption = (): Option =>
  new Option("--store <place>", "a sessions folder, its sessions.json, or a postgres:// URL").argParser(nonEmpty);

export const agentOption = (): Option => new Option("--agent <id>", "the agent (default: main)").argParser(agentId);

export const configOption = (): Option =>
  new Option("--config <file>", "settings, in JSON5 (default: openclaw.json in the state folder)").argParser(nonEmpty);

export const jsonOption = (): Option => new Option("--json", "print JSON");

export const KEY_HELP = "a session's key, the end of its key, or its id";

/** Adds `--store`, `--agent`, `--config` and, unless they are turned off, `--all-agents` and `--json`. */
export function addStoreOptions(command: Command, { allAgents = true, json = true } = {}): Command {
  command.addOption(storeOption()).addOption(agentOption());
  if (allAgents) command.addOption(new Option("--all-agents", "every agent's store").conflicts("agent"));
  command.addOption(configOption());
  return json ? command.addOption(jsonOption()) : command;
}

/** Ends a command's help with examples, each given without the program's name. */
export function addExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((line) => `  threadkeep ${line}`).join("\n")}`);
}
