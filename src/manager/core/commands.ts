import type { Target } from "../../routing/target.js";
import { blocksOf, isText, type UserMessage } from "../../transcript/message.js";

export type CommandName = "reset" | "compact" | "status";

/** The chat commands that `turn` carries out. The resets' words are `session.resetTriggers`. */
export interface CommandOptions {
  /** The words for it, or `false` for none. The default is `/compact`. */
  compact?: string | string[] | false;
  /** The default is `/status`. */
  status?: string | string[] | false;
  /** Whether this sender may use this command. By default anyone may. */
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
export type Triggers = Array<[word: string, name: CommandName]>;

export function triggersFor(options: CommandOptions | false, resetTriggers: readonly string[]): Triggers {
  if (options === false) return [];
  const { compact = "/compact", status = "/status" } = options;
  const words = (given: string | readonly string[] | false, name: CommandName): Triggers =>
    [given || []].flat().map((word) => [word.trim().toLowerCase(), name]);
  return [...words(resetTriggers, "reset"), ...words(compact, "compact"), ...words(status, "status")].sort(
    ([a], [b]) => b.length - a.length,
  );
}

/** The command that a message begins with, in any letter case. `/status` takes no argument, so with one it is just text. */
export function commandIn(message: UserMessage, triggers: Triggers): Command | undefined {
  const blocks = blocksOf(message);
  const first = blocks.find(isText);
  const text = first?.text.trimStart() ?? "";
  const [word, name] =
    triggers.find(
      ([word]) => text.slice(0, word.length).toLowerCase() === word && text.charAt(word.length).trim() === "",
    ) ?? [];
  if (!word || !name) return undefined;
  const argument = text.slice(word.length).trim();
  if (name === "status" && argument !== "") return undefined;
  const remaining = blocks.flatMap((block) => (block !== first ? block : argument ? { ...first, text: argument } : []));
  const content = typeof message.content === "string" ? argument : remaining;
  return { name, argument, rest: content.length > 0 ? { ...message, content } : undefined };
}
