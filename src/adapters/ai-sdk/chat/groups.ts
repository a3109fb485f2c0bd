import { type Message, toolCallsOf } from "../../../index.js";
import { type UiSource, uiOf } from "../../../transcript/ui-record.js";

/** The stored messages of one UI message. */
export type Group = [UiSource, ...UiSource[]];

interface Grouping {
  groups: Group[];
  /** From this place on, no group can have parts that are older than the sources. */
  whole: number;
  /** The background answers that were given while an earlier one waited for a decision, and then went on. */
  within: Set<Group>;
}

export const idOf = ([first]: Group): string => uiOf(first.message)?.id ?? first.id;

/** A user's message stands alone. The steps and results of an answer go together. */
export function grouped(sources: readonly UiSource[]): Grouping {
  const groups: Group[] = [];
  const within = new Set<Group>();
  const callers = new Map<string, Group>();
  let whole = 1;
  let answer: Group | undefined;
  for (const source of sources) {
    const { message } = source;
    if (message.role === "user") {
      groups.push([source]);
      answer = undefined;
    } else if (message.role === "toolResult") {
      const caller = callers.get(message.toolCallId);
      // The steps after it are the rest of an answer that has not been read.
      if (!caller) whole = groups.length + 1;
      else if (caller !== answer) for (const later of groups.slice(groups.lastIndexOf(caller) + 1)) within.add(later);
      answer = caller ?? answer;
      answer?.push(source);
    } else if (message.role === "assistant") {
      if (answer && continues(answer, message)) answer.push(source);
      else {
        answer = [source];
        groups.push(answer);
      }
      for (const { id } of toolCallsOf(message)) callers.set(id, answer);
    }
  }
  return { groups, whole, within };
}

function continues(answer: Group, step: Message): boolean {
  const id = uiOf(step)?.id;
  return id === undefined ? answer.at(-1)?.message.role === "toolResult" : id === idOf(answer);
}
