import type { UIMessage } from "ai";
import { messageOf } from "../../../shared/error.js";
import { isObject, nestsDeeper } from "../../../shared/json.js";
import * as z from "../../../shared/schema.js";
import { validate } from "../../../shared/validate.js";
import type { Part } from "./parts.js";
import { Refusal } from "./refusal.js";

const MIB = 1024 * 1024;
/** In characters: of files' URLs, and of all else as JSON. Base64 takes four for three bytes. */
const MAX_FILES = Math.ceil((20 * MIB * 4) / 3);
const MAX_REST = MIB;
const MAX_QUESTION_PARTS = 100;
const MAX_ANSWER_PARTS = 10_000;
const MAX_NESTING = 64;
const DATA_URL = /^data:[\w.+-]{1,127}\/[\w.+-]{1,127}(?:;[\w=.+-]{1,64}){0,4};base64,([A-Za-z0-9+/]*)(={0,2})$/;

/** All that is read of a body. The other messages are not. */
export interface ChatRequest {
  /** The last message, or the answer that goes on. */
  last: UIMessage;
  isRegenerate: boolean;
  /** The message that is edited, regenerated or continued. */
  messageId: string | undefined;
}

const anId = (): z.ZodType<string> => z.string().min(1).max(256);

const bodySchema = z.lazy(() =>
  z.object({
    messages: z.custom<unknown[]>((list) => Array.isArray(list) && list.length > 0, "expected a list of messages"),
    trigger: z.enum(["submit-message", "regenerate-message"]).optional(),
    messageId: anId().nullish(),
  }),
);

const messageSchema = z.lazy(() =>
  z.object({
    id: anId(),
    role: z.enum(["user", "assistant"]),
    metadata: z.unknown(),
    parts: z.array(z.looseObject({ type: z.string() })),
  }),
);

// A provider's options and references to its uploads are dropped, since a client must not set them.
const partSchemas = {
  text: z.lazy(() => z.object({ type: z.string(), text: z.string() })),
  file: z.lazy(() =>
    z.object({
      type: z.string(),
      url: z.string(),
      mediaType: z.string().max(255),
      filename: z.string().max(1024).optional(),
    }),
  ),
  data: z.lazy(() => z.object({ type: z.string(), id: anId().optional(), data: z.unknown() })),
};

export function checked<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  try {
    return validate(schema, value, "INVALID_MESSAGE", subject);
  } catch (error) {
    throw new Refusal(400, messageOf(error).slice(0, 500));
  }
}

export function readRequest(body: unknown): ChatRequest {
  const { messages, trigger, messageId } = checked(bodySchema, body, "request");
  const isRegenerate = trigger === "regenerate-message";
  const newest = messages.at(-1);
  // The answer that goes on may be followed by others, such as one to a scheduled job.
  const goesOn = !isRegenerate && messageId && isObject(newest) && newest.role === "assistant";
  const given = (goesOn && messages.findLast((one) => isObject(one) && one.id === messageId)) || newest;
  if (isObject(given) && Array.isArray(given.parts) && given.parts.length > MAX_ANSWER_PARTS)
    throw new Refusal(413, `The message has more than ${MAX_ANSWER_PARTS} parts.`);
  const last = checked(messageSchema, given, "last message") as UIMessage;
  return { last, isRegenerate, messageId: messageId ?? undefined };
}

/** A user's message that is to be stored, with only what a client may say. */
export function checkQuestion(given: UIMessage, allowFileUrl: ((url: URL) => boolean) | undefined): UIMessage {
  if (given.parts.length > MAX_QUESTION_PARTS)
    throw new Refusal(413, `The message has more than ${MAX_QUESTION_PARTS} parts.`);
  const parts = given.parts.map((part, at) => {
    const kind = part.type.startsWith("data-") ? "data" : part.type;
    if (kind !== "text" && kind !== "file" && kind !== "data")
      throw new Refusal(400, `Invalid part ${at}. A user's message holds only text, file and data parts.`);
    return checked<unknown>(partSchemas[kind], part, `part ${at}`) as Part;
  });
  const urls = parts.flatMap((part) => (part.type === "file" ? part.url : []));
  if (urls.reduce((sum, url) => sum + url.length - url.indexOf(",") - 1, 0) > MAX_FILES + 2 * urls.length)
    throw new Refusal(413, "The message's files are larger than 20 MiB.");
  checkSize([given.metadata, parts.map((part) => (part.type === "file" ? { ...part, url: "" } : part))], "message");
  for (const url of urls) checkUrl(url, allowFileUrl);
  if (urls.length === 0 && !parts.some((part) => part.type === "text" && part.text.trim() !== ""))
    throw new Refusal(400, "The message is blank. It needs some text or a file.");
  return { ...given, parts };
}

export function checkSize(value: unknown, subject: string): void {
  if (nestsDeeper(value, MAX_NESTING))
    throw new Refusal(413, `The ${subject} is nested more than ${MAX_NESTING} levels deep.`);
  if (JSON.stringify(value).length > MAX_REST)
    throw new Refusal(413, `The ${subject} is longer than ${MAX_REST} characters.`);
}

/** The SDK or the provider would fetch any other URL, at each call from then on. */
function checkUrl(url: string, allowFileUrl: ((url: URL) => boolean) | undefined): void {
  if (url.startsWith("data:")) {
    const [, digits, padding] = DATA_URL.exec(url) ?? [];
    if (digits !== undefined && digits.length % 4 !== 1 && (!padding || (digits.length + padding.length) % 4 === 0))
      return;
    throw new Refusal(400, "A file's data: URL must have a media type and hold base64.");
  }
  if (url.length > 8192 || !URL.canParse(url) || allowFileUrl?.(new URL(url)) !== true)
    throw new Refusal(400, "A file must be sent as a data: URL.");
}
