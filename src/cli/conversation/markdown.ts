import type { Entry } from "../../transcript/entry.js";
import { safeLine, safeText } from "../shared/output.js";
import { type Part, passageOf } from "./passages.js";

/** A fence that is longer than any run of backticks inside cannot be closed from there, so no markup is ever live. */
function backticksFor(text: string, least: number): string {
  let length = least;
  for (const [run] of text.matchAll(/`+/g)) length = Math.max(length, run.length + 1);
  return "`".repeat(length);
}

/** Plain words stay as they are, and anything else becomes a code span. */
function inline(value: string): string {
  const text = safeLine(value);
  if (!/[^\p{L}\p{N} :,()-]/u.test(text)) return text;
  const ticks = backticksFor(text, 1);
  return `${ticks} ${text} ${ticks}`;
}

function partText({ label, text }: Part): string {
  const fence = backticksFor(text ?? "", 3);
  return (label ? `${inline(label)}\n\n` : "") + (text ? `${fence}text\n${safeText(text)}\n${fence}\n\n` : "");
}

export async function* asMarkdown(key: string, entries: AsyncIterable<Entry>): AsyncGenerator<string> {
  yield `# ${inline(key)}\n\n`;
  let previous: string | undefined;
  for await (const entry of entries) {
    if (entry.appendMode !== "side") {
      if (previous !== undefined && entry.parentId !== undefined && entry.parentId !== previous)
        yield "*Here the conversation goes on from an earlier point.*\n\n";
      previous = entry.id;
    }
    const passage = passageOf(entry);
    if (passage) yield `## ${inline(passage.title)} · ${passage.time}\n\n${passage.parts.map(partText).join("")}`;
  }
}
