import { hashOf } from "../shared/hash.js";
import { isSameJson } from "../shared/json.js";
import { sumOf } from "../shared/numbers.js";
import type { Entry } from "../transcript/entry.js";
import { mediaOf } from "../transcript/media.js";
import { mediaWithin } from "../transcript/media-within.js";
import { type Block, isText, type ModelMessage } from "../transcript/message.js";
import { contentBlocks, shownMessageOf } from "../transcript/model-message.js";
import { contentOf, omissionOf, withContent, withOmission } from "../transcript/omission.js";
import { retractionOf } from "../transcript/own-entries.js";
import { applyChange, type Change, editOf, mapStrings } from "./edit.js";
import { changesToMessages } from "./recalled.js";

/** Less than this is cheaper to hold than to read back. */
export const LEAST_FILE = 2048;
export const LEAST_TEXT = 32 * 1024;
/** Enough of a file's start to tell its kind, and of a text to cut it where the original would be cut. */
const MARGIN = 256;
/** The same for the bare base64 of an image block, of which a conversation may hold thousands. */
const IMAGE_MARGIN = 48;

/** Takes out of entries what recorded edits have taken out of every model's view. A view of them shows the same. */
export class Slimmer {
  /** By entry, oldest first. */
  private readonly changes = new Map<string, Change[]>();

  /** With `keepsText`, only the bytes of files go. */
  constructor(private readonly keepsText: boolean = false) {}

  get hasChanges(): boolean {
    return this.changes.size > 0;
  }

  /** Call it with the entries of a branch, newest first. `log` holds the original. */
  visit(entry: Entry, log: string): Entry {
    if (entry.type === "custom")
      for (const change of changesOf(entry).toReversed())
        this.changes.set(change.id, [change, ...(this.changes.get(change.id) ?? [])]);
    // A look-up would hash every id, even in an empty map.
    const changes = this.hasChanges && this.changes.get(entry.id);
    if (!changes) return entry;
    this.changes.delete(entry.id);
    return this.slim(entry, changes, log);
  }

  private slim(entry: Entry, changes: readonly Change[], log: string): Entry {
    const content = contentOf(entry);
    if (!Array.isArray(content) && typeof content !== "string") return entry;
    const omission = { log, chars: 0, textChars: 0, ...omissionOf(entry) };
    const before = omission.chars;
    const replace = (whole: string, stub: string, isWords: boolean): string => {
      omission.chars += whole.length - stub.length;
      if (isWords) omission.textChars += whole.length - stub.length;
      // A copy, because a slice keeps the whole text alive.
      return structuredClone(stub);
    };
    const isResult = entry.type === "message" && entry.message.role === "toolResult";
    const ends = isResult && !this.keepsText ? endsInView(changes) : undefined;
    const cut = (text: string): string =>
      ends && text.length > ends.head + ends.tail + LEAST_TEXT
        ? replace(text, text.slice(0, ends.head + MARGIN) + text.slice(-ends.tail - MARGIN), true)
        : text;
    const slimBlock = (stored: unknown): unknown => {
      const [block] = contentBlocks([stored]);
      if (!block || block !== stored) return stored;
      if (isText(block)) return { ...block, text: cut(block.text) };
      if (!changes.some((change) => removesFiles(change, block))) return block;
      const files = mediaWithin(block);
      return mapStrings(block, (value) => {
        const file = value.length > LEAST_FILE && files.find(({ text, data }) => value.endsWith(text ?? data ?? "\0"));
        if (!file || (this.keepsText && file.text !== undefined)) return value;
        const margin = block.type === "image" && value === file.data ? IMAGE_MARGIN : MARGIN;
        // The hash keeps two files apart that begin alike.
        return replace(value, value.slice(0, margin) + hashOf(value), file.text !== undefined);
      });
    };
    const slimmed = withContent(entry, typeof content === "string" ? cut(content) : content.map(slimBlock));
    if (omission.chars === before) return entry;
    const shown = (of: Entry): ModelMessage | null => {
      const message = shownMessageOf(of);
      return message && changes.reduce(applyChange, message);
    };
    return isSameJson(shown(slimmed), shown(entry)) ? withOmission(slimmed, omission) : entry;
  }
}

/** Those that hold for every model. A retraction leaves no more of an entry than clearing it does. */
function changesOf(entry: Entry): readonly Change[] {
  const edit = editOf(entry);
  if (edit) return edit.model === undefined ? changesToMessages(edit) : [];
  return retractionOf(entry)?.ids.map((id) => ({ op: "clear", id, text: "" })) ?? [];
}

function removesFiles({ op }: Change, block: Block): boolean {
  return op === "dropMedia" || op === "clear" || (op === "cleanImages" && mediaOf(block)?.kind === "image");
}

/** How much of each end of a text these changes leave, unless they leave all of it. */
function endsInView(changes: readonly Change[]): { head: number; tail: number } | undefined {
  if (changes.some(({ op }) => op === "clear")) return { head: 0, tail: 0 };
  const cut = changes.findLast((change) => change.op === "shorten");
  return cut && { head: cut.head + cut.gap.length, tail: cut.tail };
}

export const omittedChars = (entries: readonly Entry[]): number =>
  sumOf(entries, (entry) => omissionOf(entry)?.chars ?? 0);
