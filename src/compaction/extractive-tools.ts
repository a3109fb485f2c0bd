import { headOf } from "../shared/text.js";
import { type ModelMessage, type ToolCallBlock, textOf, toolCallsOf } from "../transcript/message.js";
import { redactCredentials } from "./credentials.js";
import type { NotesBySection } from "./extractive-format.js";
import { clip, oneLine, readable } from "./extractive-text.js";
import { filesOf } from "./ledger.js";

export const TALLY = "Calls: ";
const TALLIED_TOOLS = 8;
const ERROR_NOTE = /^\[(\d+)×(, later succeeded)?\] (.*?) → (.*)$/;
const ERROR_LINE = /error\b|exception|fatal|fail|denied|not found|no such|cannot|could not|timed? ?out|✖|✗/i;
/** Shell commands that only look around. What they found is in the answers that follow. */
const LOOKING = /^(?:grep|rg|ls|cat|find|head|tail|sed -n|wc|pwd|echo|sleep|which|git (?:diff|status|log|show))\b/;

interface Failure {
  call: string;
  cause: string;
  times: number;
  /** When it last happened, as an index into the messages; -1 in an earlier summary. */
  at: number;
  mended: boolean;
}

interface ToolNotes extends Pick<NotesBySection, "actions" | "errors"> {
  /** The call that the messages end on, if they end in the middle of a turn. */
  lastStep?: string;
}

/** What the tools did and how they failed, merged with the notes of an earlier summary. */
export function toolNotes(messages: readonly ModelMessage[], previous: NotesBySection, size: number): ToolNotes {
  const tally = parseTally(previous.actions.find((note) => note.startsWith(TALLY)) ?? "");
  const actions = new Map(
    previous.actions.filter((note) => !note.startsWith(TALLY)).map((n) => [n.split(" → ")[0], n]),
  );
  const failures = new Map<string, Failure>();
  const lastSuccess = new Map<string, number>();
  const calls = new Map<string, ToolCallBlock>();
  let lastStep: string | undefined;
  const fail = (failure: Failure): void => {
    const key = `${failure.call} ${failure.cause.replace(/\d+/g, "")}`;
    const times = failure.times + (failures.get(key)?.times ?? 0);
    failures.delete(key);
    failures.set(key, { ...failure, times });
  };
  for (const note of previous.errors) {
    const [, times, mended, call, cause = ""] = ERROR_NOTE.exec(note) ?? [];
    if (call) fail({ call, cause, times: Number(times), at: -1, mended: Boolean(mended) });
  }

  messages.forEach((message, at) => {
    if (message.role === "user" || textOf(message) !== "") lastStep = undefined;
    if (message.role === "assistant" && message.stopReason === "error") {
      fail({ call: "model call", cause: causeOf(message.errorMessage ?? "", size), times: 1, at, mended: false });
    } else if (message.role === "assistant") lastSuccess.set("model call", at);
    for (const call of toolCallsOf(message)) {
      calls.set(call.id, call);
      tally.set(nameOf(call.name), (tally.get(nameOf(call.name)) ?? 0) + 1);
      lastStep = `${labelOf(call)} → no result`;
    }
    if (message.role !== "toolResult") return;
    const call = calls.get(message.toolCallId);
    const label = call ? labelOf(call) : nameOf(message.toolName ?? "tool");
    const looks = call !== undefined && LOOKING.test(commandOf(call) ?? "");
    if (message.isError) {
      const cause = causeOf(textOf(message), size);
      if (!looks) fail({ call: label, cause, times: 1, at, mended: false });
      lastStep = `${label} → failed: ${cause}`;
      return;
    }
    lastSuccess.set(label, at);
    const touchesFiles = call !== undefined && filesOf(call) !== undefined;
    const result = touchesFiles ? "" : resultOf(textOf(message), call !== undefined && !!commandOf(call), size);
    lastStep = `${label} → ${result || "ok"}`;
    if (looks || touchesFiles) return;
    actions.delete(label);
    actions.set(label, lastStep);
  });

  const errors = [...failures.values()].map(({ call, cause, times, at, mended }) => {
    const state = mended || (lastSuccess.get(call) ?? -1) > at ? ", later succeeded" : "";
    return `[${times}×${state}] ${call} → ${cause}`;
  });
  return { actions: [...formatTally(tally), ...actions.values()], errors, lastStep };
}

function parseTally(note: string): Map<string, number> {
  return new Map(Array.from(note.matchAll(/ (\S+) ×(\d+)/g), ([, name = "", times]) => [name, Number(times)]));
}

function formatTally(tally: Map<string, number>): string[] {
  const commonest = [...tally].sort((a, b) => b[1] - a[1]).slice(0, TALLIED_TOOLS);
  return commonest.length > 0 ? [TALLY + commonest.map(([name, times]) => `${name} ×${times}`).join(", ")] : [];
}

function nameOf(tool: string): string {
  return headOf(tool, 64).replace(/[^\p{L}\p{N}_.-]/gu, "_");
}

/** A shell tool's command, without the change of folder that often leads it. */
function commandOf(call: ToolCallBlock): string | undefined {
  const command = call.arguments?.command ?? call.arguments?.cmd;
  return typeof command === "string" ? command.replace(/^cd \S+ && /, "") : undefined;
}

function labelOf(call: ToolCallBlock): string {
  const file = filesOf(call)?.paths[0]?.split(/[/\\]/).at(-1);
  const subject = file ?? commandOf(call) ?? JSON.stringify(call.arguments ?? {}).slice(1, -1);
  return `${nameOf(call.name)}(${clip(oneLine(readable(subject)).replaceAll("→", "->"), 90)})`;
}

/** A command's verdict is on its last line; other tools answer from the start. */
function resultOf(text: string, isCommand: boolean, size: number): string {
  if (isCommand) return clip(linesOf(text).at(-1) ?? "", size / 2);
  return clip(oneLine(redactCredentials(headOf(text, 8000))), size);
}

function causeOf(text: string, size: number): string {
  const lines = linesOf(text);
  return clip(lines.findLast((line) => /^\w*(?:Error|Exception)\b.*: /.test(line)) ?? firstError(lines), size);
}

function firstError(lines: string[]): string {
  return lines.find((line) => ERROR_LINE.test(line)) ?? lines[0] ?? "no message";
}

function linesOf(text: string): string[] {
  return readable(text)
    .split("\n")
    .map(oneLine)
    .filter((line) => /[\p{L}\p{N}]/u.test(line));
}
