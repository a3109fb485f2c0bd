import type { PruningConfig } from "../../config/config.js";
import { memoByIdentity } from "../../shared/memo.js";
import { defused } from "../../transcript/marks.js";
import { type ModelMessage, textOf, toolCallsOf } from "../../transcript/message.js";
import { applyChange, type Change, editOf } from "../edit.js";
import type { Survey } from "../survey.js";
import type { View } from "../view.js";
import { namesIn, namesOf, type Redact, redactedNamesIn, stringsIn } from "./names.js";
import { prunablePairs } from "./prunable.js";

/** Paths, queries and most commands are shorter than `longest`, and the head says what a longer text was. */
const ARGUMENTS = { longest: 200, head: 60, text: "… [Old argument cleared]" };
/** A placeholder may yet be given a note on how to recall the original. */
const LEAST_SAVING = 30;
/** For each message. It takes the names of a large source file, and only the start of a long listing. */
const MOST_NAME_CHARS = 2000;

type Clear = Extract<Change, { op: "clear" | "clearArguments" }>;

export interface Clearing {
  change: Change;
  saving: number;
}

/**
 * What could be cleared, by index in the view's items. Each leaves behind those of its names that nothing before it
 * shows. Nothing later is relied on, so any of them can be made without the others.
 */
export function clearingsIn(
  { view, sizeOf }: Pick<Survey, "view" | "sizeOf">,
  settings: PruningConfig,
  redact: Redact,
): Map<number, Clearing> {
  const changes = changesIn(view, settings);
  const clearings = new Map<number, Clearing>();
  if (changes.size === 0) return clearings;
  const shown = new Set(view.summary && namesOf(view.summary));
  for (const [at, item] of view.items.entries()) {
    const savingOf = (change: Change): number =>
      sizeOf(item) - sizeOf({ ...item, message: tried(item.message, change) });
    const bare = changes.get(at);
    let left = item.message;
    if (bare && savingOf(bare) >= LEAST_SAVING) {
      const change = withNames(item.message, bare, shown, redact);
      const saving = savingOf(change);
      if (saving >= LEAST_SAVING) {
        clearings.set(at, { change, saving });
        left = tried(item.message, change);
      }
    }
    for (const name of namesOf(left)) shown.add(name);
  }
  return clearings;
}

function changesIn(view: View, settings: PruningConfig): Map<number, Clear> {
  const done = new Set<string>();
  for (const entry of view.branch)
    for (const { op, id } of editOf(entry)?.changes ?? []) if (op === "clear" || op === "clearArguments") done.add(id);

  const changes = new Map<number, Clear>();
  for (const { call, callAt, resultAt = -1 } of prunablePairs(view, settings)) {
    const [asking, result] = [view.items[callAt]?.entry.id, view.items[resultAt]?.entry.id];
    if (result && !done.has(result))
      changes.set(resultAt, { op: "clear", id: result, text: settings.hardClear.placeholder });
    if (!asking || done.has(asking)) continue;
    const begun = changes.get(callAt);
    if (begun?.op === "clearArguments") begun.calls.push(call.id);
    else changes.set(callAt, { op: "clearArguments", id: asking, calls: [call.id], ...ARGUMENTS });
  }
  return changes;
}

function withNames(message: ModelMessage, bare: Clear, shown: ReadonlySet<string>, redact: Redact): Clear {
  const cleared = tried(message, bare);
  const lost = lostNames.get(cleared) ?? namesLostBy(message, bare, redact);
  lostNames.set(cleared, lost);
  const own = new Set(namesOf(cleared));
  let room = MOST_NAME_CHARS;
  const notes = lost.map((names) => {
    const kept: string[] = [];
    for (const name of names) {
      if (shown.has(name) || own.has(name) || name.length > room) continue;
      kept.push(name);
      own.add(name);
      room -= name.length + 1;
    }
    return kept.length > 0 ? ` Names: ${defused(kept.join(" "), "message")}` : "";
  });
  if (notes.every((note) => note === "")) return bare;
  return bare.op === "clear" ? { ...bare, text: bare.text + notes.join("") } : { ...bare, notes };
}

/** By the message as it would be with no names. */
const lostNames = new WeakMap<ModelMessage, string[][]>();

/** For each text that the change clears, its names. */
function namesLostBy(message: ModelMessage, change: Clear, redact: Redact): string[][] {
  if (change.op === "clear") return [namesIn(redact(textOf(message)))];
  return toolCallsOf(message)
    .flatMap((call) => (change.calls.includes(call.id) ? stringsIn(call.arguments) : []))
    .filter(({ text }) => text.length > change.longest)
    .map((string) => redactedNamesIn(string, redact));
}

const trialsOf = memoByIdentity((_: ModelMessage) => new Map<string, ModelMessage>());

/** The same object at every step, so that a message is counted once however long it waits for its batch. */
function tried(message: ModelMessage, change: Change): ModelMessage {
  const key = JSON.stringify(change);
  const changed = trialsOf(message).get(key) ?? applyChange(message, change);
  trialsOf(message).set(key, changed);
  return changed;
}
