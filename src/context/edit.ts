import { isMedia } from "../budget/sizer.js";
import { isObject } from "../shared/json.js";
import * as z from "../shared/schema.js";
import { headOf, tailOf } from "../shared/text.js";
import type { CustomEntry, Draft, Entry } from "../transcript/entry.js";
import { isImage } from "../transcript/media.js";
import { type Block, blocksOf, isText, isToolCall, type ModelMessage, textOf } from "../transcript/message.js";
import { type LeaveOut, PARTS, withoutPart } from "./leave-out.js";
import { replaceMediaReferences } from "./media-references.js";

/**
 * A change to what the model sees of one entry. It is stored and replayed, so it holds its own wording:
 * the same record must give the same bytes in every release.
 */
export type Change =
  /** Long text, and each long string in a call's arguments, keeps its two ends with `gap` between. */
  | { op: "shorten"; id: string; head: number; tail: number; gap: string }
  /** Images and files become `text`. */
  | { op: "dropMedia"; id: string; text: string }
  /** The whole content becomes `text`. */
  | { op: "clear"; id: string; text: string }
  /**
   * In the arguments of these calls, a string of over `longest` characters keeps its `head`, followed by `text`.
   * `notes` has what follows that, for each such string in order.
   */
  | { op: "clearArguments"; id: string; calls: string[]; longest: number; head: number; text: string; notes?: string[] }
  /** Images become `image`, and references to attached media within the text become `reference`. */
  | { op: "cleanImages"; id: string; image: string; reference: string }
  /** Its calls no longer count as awaiting approval, since their tools may have been started. */
  | { op: "unmarkApproval"; id: string }
  | LeaveOut;

/** One batch of changes. */
export interface Edit {
  reason: string;
  changes: Change[];
  /** It holds only for requests to the model with this id. */
  model?: string;
  /** The refusal behind it may have been a passing one, so the next request is first tried without this edit. */
  unconfirmed?: boolean;
  /** The entries of earlier edits for the same model that no longer hold. */
  undoes?: string[];
  /** All thinking from before the edit is left out from here on. */
  dropThinking?: boolean;
  /** The providers' compactions from before the edit no longer stand in for the originals. */
  dropCompactions?: boolean;
  /** What the lost cache was expected to cost, in uncached input tokens, and the tokens that each request is spared. */
  trade?: { cost: number; saving: number };
}

const EDIT_TYPE = "threadkeep.edit";

const length = z.int().nonnegative();
const editSchema: z.ZodType<Edit> = z.lazy(() =>
  z.object({
    reason: z.string(),
    model: z.string().optional(),
    unconfirmed: z.boolean().optional(),
    undoes: z.array(z.string()).optional(),
    dropThinking: z.boolean().optional(),
    dropCompactions: z.boolean().optional(),
    trade: z.object({ cost: z.number(), saving: z.number() }).optional(),
    changes: z.array(
      z.discriminatedUnion("op", [
        z.object({ op: z.literal("shorten"), id: z.string(), head: length, tail: length, gap: z.string() }),
        z.object({ op: z.literal("dropMedia"), id: z.string(), text: z.string() }),
        z.object({ op: z.literal("clear"), id: z.string(), text: z.string() }),
        z.object({
          op: z.literal("clearArguments"),
          id: z.string(),
          calls: z.array(z.string()),
          longest: length,
          head: length,
          text: z.string(),
          notes: z.array(z.string()).optional(),
        }),
        z.object({ op: z.literal("cleanImages"), id: z.string(), image: z.string(), reference: z.string() }),
        z.object({ op: z.literal("unmarkApproval"), id: z.string() }),
        z.object({
          op: z.literal("leaveOut"),
          id: z.string(),
          part: z.enum(PARTS),
          which: z.array(length).optional(),
          text: z.string(),
        }),
      ]),
    ),
  }),
);

export function editDraft(edit: Edit): Draft {
  return { type: "custom", customType: EDIT_TYPE, data: edit };
}

const edits = new WeakMap<Entry, Edit | null>();

export function editOf(entry: Entry): Edit | null {
  if (entry.type !== "custom" || entry.customType !== EDIT_TYPE) return null;
  let edit = edits.get(entry);
  if (edit === undefined) {
    edit = editSchema.safeParse(entry.data).data ?? null;
    edits.set(entry, edit);
  }
  return edit;
}

/** Spares the check for an exact copy of an entry in which `editOf` has found an edit. */
export function trustEdit(entry: CustomEntry): void {
  edits.set(entry, entry.data as Edit);
}

/** Changes form a chain from the stored message, so the latest one made to each message is enough to remember. */
const latestChanges = new WeakMap<ModelMessage, { change: Change; changed: ModelMessage }>();

/** The changed message: the same object at each replay, so that it is counted once. */
export function applyChange(message: ModelMessage, change: Change): ModelMessage {
  const latest = latestChanges.get(message);
  if (latest?.change === change) return latest.changed;
  const changed =
    change.op === "leaveOut"
      ? withoutPart(message, change)
      : { ...message, content: changedBlocks(blocksOf(message), change) };
  latestChanges.set(message, { change, changed });
  return changed;
}

function changedBlocks(blocks: Block[], change: Exclude<Change, LeaveOut>): Block[] {
  switch (change.op) {
    case "dropMedia":
      return blocks.map((block) => (isMedia(block) ? { type: "text", text: change.text } : block));
    case "clear":
      return [{ type: "text", text: change.text }];
    case "clearArguments": {
      let cleared = 0;
      const clear = (text: string): string =>
        text.length > change.longest
          ? headOf(text, change.head) + change.text + (change.notes?.[cleared++] ?? "")
          : text;
      return blocks.map((block) =>
        isToolCall(block) && change.calls.includes(block.id)
          ? { ...block, arguments: mapStrings(block.arguments, clear) }
          : block,
      );
    }
    case "cleanImages":
      return blocks.map((block) => {
        if (isImage(block)) return { type: "text", text: change.image };
        return isText(block) ? { ...block, text: replaceMediaReferences(block.text, change.reference) } : block;
      });
    case "unmarkApproval":
      return blocks.map((block) => (isToolCall(block) ? { ...block, awaitingApproval: false } : block));
    case "shorten": {
      const shorten = (text: string): string => shortenText(text, change);
      return shortenTextBlocks(blocks, shorten).map((block) =>
        isToolCall(block) ? { ...block, arguments: mapStrings(block.arguments, shorten) } : block,
      );
    }
  }
}

export function shortenText(text: string, { head, tail, gap }: { head: number; tail: number; gap: string }): string {
  return text.length > head + tail + gap.length ? headOf(text, head) + gap + tailOf(text, tail) : text;
}

/** The text blocks count as one text, or a result of many small blocks could not be shortened. */
function shortenTextBlocks(blocks: Block[], shorten: (text: string) => string): Block[] {
  const whole = textOf({ content: blocks });
  const text = shorten(whole);
  if (text === whole) return blocks;
  const first = blocks.findIndex(isText);
  return blocks.flatMap((block, index) => (index === first ? { type: "text", text } : isText(block) ? [] : block));
}

export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((inner) => mapStrings(inner, change)) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, mapStrings(inner, change)])) as T;
}
