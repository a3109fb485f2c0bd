import { isObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import * as z from "../shared/schema.js";
import type { CustomEntry, Draft, Entry } from "./entry.js";
import { RECALL_LABEL } from "./marks.js";
import { type ModelMessage, textOf } from "./message.js";

const RECALL = "threadkeep.recall";

/** Where a recalled passage came from. */
export interface RecallSource {
  id: string;
  /** Set if that is another conversation. */
  key?: string;
  /** Set if it is a memory note. */
  file?: string;
  /** The passage's place in the source's text. */
  start?: number;
  end?: number;
}

/** What automatic recall gave the model for one turn. It is a `custom` entry, which pi and OpenClaw pass over. */
export interface RecallBlock {
  /** Exactly as the model sees it. */
  text: string;
  /** The text as a message, in the counter's tokens, so that a resume need not count it. */
  counted?: number;
  sources: RecallSource[];
  /** The id of the message that it is shown in front of. */
  before: string;
  /** It quotes only messages of its own session, whose retraction remakes every later summary. */
  isOfSession?: boolean;
  /** The message whose picture comes with it, and what that is thought to cost. */
  picture?: { id: string; tokens: number };
}

function isSource(value: unknown): value is RecallSource {
  if (!isObject(value)) return false;
  const { id, key = "", file = "", start = 0, end = 0 } = value;
  return [id, key, file].every((name) => typeof name === "string") && [start, end].every(Number.isFinite);
}

const schema: z.ZodType<RecallBlock> = z.lazy(() =>
  z.object({
    text: z.string(),
    counted: z.int().nonnegative().optional(),
    sources: z.listOf(isSource),
    before: z.string(),
    isOfSession: z.boolean().optional(),
    picture: z.object({ id: z.string(), tokens: z.int().nonnegative() }).optional(),
  }),
);

export function recallDraft(block: RecallBlock): Draft {
  return { type: "custom", customType: RECALL, data: block };
}

/** No other text can begin this way, since look-alikes are defused. */
export const isRecalled = (message: ModelMessage): boolean =>
  message.role === "user" && textOf(message).startsWith(RECALL_LABEL);

export const isRecallEntry = (entry: Entry): boolean => entry.type === "custom" && entry.customType === RECALL;

const parsed = memoByIdentity(({ data }: CustomEntry): RecallBlock | null => schema.safeParse(data).data ?? null);

export function recallBlockOf(entry: Entry): RecallBlock | null {
  return isRecallEntry(entry) ? parsed(entry as CustomEntry) : null;
}
