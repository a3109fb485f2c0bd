import type { Address, Target } from "../../routing/target.js";
import { lazy } from "../../shared/memo.js";
import { isGroupChat } from "../../store/parse-key.js";
import { blocksOf, isSystemEvent, isText, type UserMessage } from "../../transcript/message.js";
import { uiOf } from "../../transcript/ui-record.js";
import type { Arrival } from "./arrival.js";

/** A chat command that Threadkeep answers itself. */
export type CommandName = "reset" | "compact" | "status";

/** A command as the inbox lists it. One that was refused waits only to be told so. */
export type QueuedCommand = CommandName | "refused";

/**
 * The chat commands that `turn` carries out. Without this option they work only in direct chats and the main chat.
 * With it, even as `{}`, they work everywhere but in groups, which need `allow`. The resets' words are `session.resetTriggers`.
 */
export interface CommandOptions {
  /** The words for it, or `false` for none. The default is `/compact`. */
  compact?: string | string[] | false;
  /** The default is `/status`. */
  status?: string | string[] | false;
  /** Whether this sender may use this command. Without it, a command in a group, channel or room is plain text. */
  allow?(request: { command: CommandName; key: string; target: Target; sender?: string }): boolean | Promise<boolean>;
}

export interface Command {
  name: CommandName;
  /** The text after its word. */
  argument: string;
  /** The message without that word, if anything is left. */
  rest: UserMessage | undefined;
}

/** Each command's words, the longest first. */
type Triggers = Array<[word: string, name: CommandName]>;

/** A manager's commands. */
export interface Commands {
  triggers(): Triggers;
  allow: CommandOptions["allow"];
  /** The host passed `commands`. */
  areAskedFor: boolean;
}

export function commandsFor(options: CommandOptions | false | undefined, resetTriggers: readonly string[]): Commands {
  return {
    triggers: lazy(() => (options === false ? [] : triggersFor(options ?? {}, resetTriggers))),
    allow: options ? options.allow : undefined,
    areAskedFor: Boolean(options),
  };
}

function triggersFor(options: CommandOptions, resetTriggers: readonly string[]): Triggers {
  const { compact = "/compact", status = "/status" } = options;
  const words = (given: string | readonly string[] | false, name: CommandName): Triggers =>
    [given || []].flat().map((word) => [word.trim().toLowerCase(), name]);
  return [...words(resetTriggers, "reset"), ...words(compact, "compact"), ...words(status, "status")].sort(
    ([a], [b]) => b.length - a.length,
  );
}

/** By default, only where the writer has the chat to themselves and expects a bot's commands. */
function worksIn({ parsed: { kind, heartbeat } }: Address, { allow, areAskedFor }: Commands): boolean {
  if (isGroupChat(kind)) return allow !== undefined;
  return areAskedFor || ((kind === "direct" || kind === "main") && !heartbeat);
}

/**
 * The command that a message begins with, in any letter case, if commands work where it arrived.
 * `/status` takes no argument, so with one it is just text.
 */
export function commandIn({ address, message, answer }: Arrival, commands: Commands): Command | undefined {
  // A chat UI keeps its own list of messages, which a command would leave wrong.
  if (!answer || isSystemEvent(message) || uiOf(message) || !worksIn(address, commands)) return undefined;
  const blocks = blocksOf(message);
  const first = blocks.find(isText);
  const text = first?.text.trimStart() ?? "";
  const account = address.route?.account;
  const begins = (word: string): boolean =>
    text.slice(0, word.length).toLowerCase() === word && text.charAt(word.length).trim() === "";
  // Telegram adds the name of the bot that a command is meant for.
  const triggers = commands.triggers();
  const addressed = account === undefined ? [] : triggers.map(([word, name]) => [`${word}@${account}`, name] as const);
  const [word, name] = [...addressed, ...triggers].find(([word]) => begins(word)) ?? [];
  if (!word || !name) return undefined;
  const argument = text.slice(word.length).trim();
  if (name === "status" && argument !== "") return undefined;
  const remaining = blocks.flatMap((block) => (block !== first ? block : argument ? { ...first, text: argument } : []));
  const content = typeof message.content === "string" ? argument : remaining;
  return { name, argument, rest: content.length > 0 ? { ...message, content } : undefined };
}
