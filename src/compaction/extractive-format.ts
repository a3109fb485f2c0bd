import { redactCredentials } from "./credentials.js";
import { oneLine } from "./extractive-text.js";
import { LEDGER_LABELS } from "./ledger.js";

const HEADINGS = {
  earlier: "## Earlier summary",
  standing: "## The user said",
  exchanges: "## Exchanges, oldest first",
  actions: "## Tool use",
  errors: "## Errors seen",
  latest: "## Last exchange",
} as const;

export type Section = keyof typeof HEADINGS;
/** The entries of each section, oldest first. An entry is one line, but for an exchange, whose answer is a second. */
export type NotesBySection = Record<Section, string[]>;

export const SECTIONS = Object.keys(HEADINGS) as Section[];
export const USER = "User: ";
export const ASSISTANT = "Assistant: ";
export const ANSWER = `\n  ${ASSISTANT}`;

/** Every entry follows a dash, so no text from the conversation is ever at the start of a line. */
export function formatNotes(notes: readonly { section: Section; text: string }[]): string {
  return SECTIONS.flatMap((section) => {
    const lines = notes.filter((note) => note.section === section).map(({ text }) => `- ${text}`);
    return lines.length > 0 ? [HEADINGS[section], ...lines] : [];
  }).join("\n");
}

/** Reads back `formatNotes`. Other text, such as a model's summary, goes under `earlier`, line by line. */
export function parseNotes(summary: string): NotesBySection {
  const notes: NotesBySection = { earlier: [], standing: [], exchanges: [], actions: [], errors: [], latest: [] };
  let section: Section | undefined;
  let topic = "";
  for (const line of redactCredentials(summary).split(/\r?\n/)) {
    const text = oneLine(line);
    const heading = SECTIONS.find((name) => HEADINGS[name] === line);
    if (heading) section = heading;
    else if (section && line.startsWith("- ")) notes[section].push(text.slice(2));
    else if (section && line.startsWith(ANSWER.slice(1)))
      notes[section].push(`${notes[section].pop() ?? ""}\n  ${text}`);
    else if (text !== "" && !Object.values(LEDGER_LABELS).some((label) => line.startsWith(label))) {
      section = undefined;
      if (/^#{1,6} /.test(text)) topic += `${text.replace(/^#+ |:$/g, "")}: `;
      else {
        notes.earlier.push(topic + text.replace(/^[-*] /, ""));
        topic = "";
      }
    }
  }
  if (topic) notes.earlier.push(topic.trim());
  return notes;
}
