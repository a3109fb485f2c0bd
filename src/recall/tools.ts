import { hasCode, messageOf, ThreadkeepError } from "../shared/error.js";
import { clamp } from "../shared/numbers.js";
import * as z from "../shared/schema.js";
import { headOf } from "../shared/text.js";
import { validate } from "../shared/validate.js";
import type { Tool } from "../transcript/llm.js";
import type { ImageBlock, ToolCallBlock, ToolResultMessage } from "../transcript/message.js";
import { imagesIn } from "./images.js";
import { COMPACT_TOOL, RECALL_TOOL, SEARCH_TOOL } from "./note.js";
import {
  type MessageFacts,
  type Recalled,
  type RecallOptions,
  type SearchHit,
  type SearchOptions,
  shortId,
} from "./original.js";

/** What the tools use of a `Session`. */
export interface RecallSession {
  search(query: string, options: SearchOptions): Promise<SearchHit[]>;
  recall(id: string, options: RecallOptions): Promise<Recalled>;
  compact(options: {
    instructions?: string;
    keepRecent: boolean;
    signal?: AbortSignal;
  }): Promise<{ compacted: boolean }>;
  status(options: { signal?: AbortSignal }): Promise<{ threshold: number }>;
}

interface Output {
  text: string;
  images?: ImageBlock[];
}

/** One tool, in the form that each adapter wraps. What the model can put right comes back as an error result. */
export interface ReadyTool extends Required<Tool> {
  run(session: RecallSession, input: unknown, signal?: AbortSignal): Promise<Required<Output> & { isError: boolean }>;
}

const TOLD_TO_THE_MODEL = ["INVALID_ARGUMENT", "COMPACTION_FAILED", "TURN_DEADLOCK"] as const;
const MOST_HITS = 8;
const MOST_IMAGES = 4;
const LONGEST_SPEAKER = 64;
/** A page has an image for so many of its characters, which gives the images about a quarter of the window. */
const ROOM_PER_IMAGE = 640;

type Argument = z.ZodString | z.ZodNumber;
type Shape = Record<string, Argument | z.ZodOptional<Argument>>;

function jsonSchemaOf(shape: Shape): ReadyTool["parameters"] {
  const properties = Object.entries(shape).map(([name, field]) => {
    const inner = field instanceof z.ZodOptional ? field.unwrap() : field;
    const type = inner instanceof z.ZodNumber ? { type: "number", minimum: inner.minValue } : { type: "string" };
    return [name, { ...type, description: field.description }];
  });
  const required = Object.keys(shape).filter((name) => !(shape[name] instanceof z.ZodOptional));
  return { type: "object", properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

function define<Input>(
  name: string,
  description: string,
  schema: z.ZodType<Input> & { shape: Shape },
  work: (session: RecallSession, input: Input, signal: AbortSignal | undefined) => Promise<Output>,
): ReadyTool {
  const parameters = jsonSchemaOf(schema.shape);
  const run: ReadyTool["run"] = async (session, input, signal) => {
    try {
      // Models often send null for an argument that they mean to leave out.
      const given = Object.fromEntries(Object.entries(input ?? {}).filter(([, value]) => value !== null));
      const checked = validate(schema, given, "INVALID_ARGUMENT", `arguments for ${name}`);
      return { images: [], ...(await work(session, checked, signal)), isError: false };
    } catch (error) {
      if (!TOLD_TO_THE_MODEL.some((code) => hasCode(error, code))) throw error;
      return { text: messageOf(error), images: [], isError: true };
    }
  };
  return { name, description, parameters, run };
}

/** The length of a result: about a tenth of the room in the window, even in a script that takes a token a character. */
async function roomIn(session: RecallSession, signal: AbortSignal | undefined): Promise<number> {
  return clamp(Math.floor((await session.status({ signal })).threshold / 10), 300, 16_000);
}

function heading({ id, role, toolName, speaker, key, time }: MessageFacts): string {
  const name = speaker ? ` ${JSON.stringify(headOf(speaker, LONGEST_SPEAKER))}` : "";
  const who = toolName ? `result of ${toolName}` : role + name;
  return `id ${shortId(id)}, ${who}${key === undefined ? "" : " in another chat"}, ${time.slice(0, 16)}Z`;
}

/** The images are spread over the pages too, so the last pages may have no text. */
async function readPage(
  session: RecallSession,
  { id, page = 1 }: { id: string; page?: number },
  signal: AbortSignal | undefined,
): Promise<Output> {
  const pageLength = await roomIn(session, signal);
  const first = await session.recall(id, { pageLength, signal });
  const { images, leftOut } = imagesIn(first.message);
  const each = clamp(Math.floor(pageLength / ROOM_PER_IMAGE), 1, MOST_IMAGES);
  const pages = Math.max(first.pages, Math.ceil(images.length / each));
  if (page > pages || !Number.isInteger(page))
    throw new ThreadkeepError("INVALID_ARGUMENT", `That message has no page ${page}. Its last page is ${pages}.`);
  const found = page === 1 ? first : page <= first.pages && (await session.recall(id, { page, pageLength, signal }));
  const unshown = leftOut > 0 ? ` (${leftOut} of its images cannot be shown)` : "";
  return {
    text: `${heading(first)}, page ${page} of ${pages}${unshown}:\n${found ? found.text : ""}`,
    images: images.slice((page - 1) * each, page * each),
  };
}

export const READY_TOOLS: readonly ReadyTool[] = [
  define(
    SEARCH_TOOL,
    "Searches all earlier messages of this conversation, including those that were summarised or cleared. Gives ids and excerpts, best first.",
    z.object({ query: z.string().describe("A question, or words that the message would contain") }),
    async (session, { query }, signal) => {
      const room = await roomIn(session, signal);
      const limit = clamp(Math.floor(room / 300), 3, MOST_HITS);
      const excerptLength = clamp(Math.floor(room / limit) - 50, 80, 400);
      const hits = await session.search(query, { limit, excerptLength, signal });
      const lines = hits.map((hit) => {
        const page = hit.offset >= room ? `, page ${Math.floor(hit.offset / room) + 1}` : "";
        // As a quoted string, an excerpt cannot pass for another hit.
        return `${heading(hit)}${page}: ${JSON.stringify(hit.excerpt)}`;
      });
      return { text: lines.join("\n") || "No earlier message matches. Try other words." };
    },
  ),
  define(
    RECALL_TOOL,
    "Reads an earlier message of this conversation in its original words, with its images, a page at a time.",
    z.object({
      id: z.string().describe("From a search result or a placeholder"),
      page: z.number().min(1).optional().describe("Default 1"),
    }),
    readPage,
  ),
  define(
    COMPACT_TOOL,
    "Replaces the older part of this conversation with a summary, to make room. Recent messages stay. Use it when a long piece of work is finished.",
    z.object({ focus: z.string().optional().describe("What the summary must keep") }),
    async (session, { focus }, signal) => {
      const { compacted } = await session.compact({ instructions: focus, keepRecent: true, signal });
      return {
        text: compacted ? "The older messages are now a summary." : "Nothing was summarised. Carry on as you are.",
      };
    },
  ),
];

/** The tools for search, recall and compaction, to add to those of a `step`. */
export function recallTools(): Tool[] {
  return READY_TOOLS.map(({ run: _run, ...tool }) => structuredClone(tool));
}

/** Runs a call of one of `recallTools()`, and gives the result to append. For any other call it gives `undefined`. */
export async function runRecallTool(
  session: RecallSession,
  call: Pick<ToolCallBlock, "id" | "name" | "arguments">,
  { signal }: { signal?: AbortSignal } = {},
): Promise<ToolResultMessage | undefined> {
  const outcome = await READY_TOOLS.find(({ name }) => name === call.name)?.run(session, call.arguments, signal);
  if (!outcome) return undefined;
  const { text, images, isError } = outcome;
  return {
    role: "toolResult",
    toolCallId: call.id,
    toolName: call.name,
    content: [{ type: "text", text }, ...images],
    isError,
  };
}
