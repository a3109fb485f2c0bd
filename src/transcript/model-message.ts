import { isObject, type JsonObject } from "../shared/json.js";
import { memoByIdentity, memoChanges } from "../shared/memo.js";
import type { Entry } from "./entry.js";
import { BRANCH_INTRODUCTION, defused, defusedContent, NOTICE_LABEL, PIN_TYPE } from "./marks.js";
import { type Block, isText, type ModelMessage, textOf, type UserMessage } from "./message.js";
import { isCount } from "./parse-line.js";
import { speakerLabel, withSpeaker } from "./speaker.js";

/** `summary` must have been defused. */
export function summaryMessage(
  introduction: string,
  summary: string,
  entry: Entry,
  attachments: readonly Block[] = [],
): UserMessage {
  const text = `${introduction}\n<summary>\n${summary}\n</summary>`;
  return { role: "user", content: [{ type: "text", text }, ...attachments], timestamp: timeOf(entry) };
}

/** The message that an entry holds for the model, or `null` for none. It accepts whatever a file may hold. */
export function modelMessageOf(entry: Entry): ModelMessage | null {
  if (entry.type === "message") return shownFor(entry.message as unknown as JsonObject) as ModelMessage | null;
  return entry.type === "custom" ? null : madeFrom(entry);
}

/** That message as the model is shown it, where the only marks are those that Threadkeep made. */
export function shownMessageOf(entry: Entry): ModelMessage | null {
  const message = modelMessageOf(entry);
  // These two were defused as they were given their marks.
  if (!message || entry.type === "branch_summary" || speakerLabel(message)) return message;
  if (entry.type !== "custom_message") return asPlain(message);
  const own = String(entry.customType);
  if (own === PIN_TYPE) return message;
  return own.startsWith("threadkeep.") && textOf(message).startsWith(NOTICE_LABEL)
    ? asNotice(message)
    : asPlain(message);
}

/** From this length, remembering that a message is harmless costs less than reading it again. */
const LONG_TEXT = 32 * 1024;
const harmless = new WeakSet<ModelMessage>();
const isLongText = (block: Block): boolean => isText(block) && block.text.length > LONG_TEXT;

const asPlain = memoChanges((message: ModelMessage): ModelMessage => {
  const given = message.content;
  const isLong = typeof given === "string" ? given.length > LONG_TEXT : given.some(isLongText);
  if (isLong && harmless.has(message)) return message;
  const content = defusedContent(given);
  if (content !== given) return { ...message, content } as ModelMessage;
  if (isLong) harmless.add(message);
  return message;
});

/** A notice may quote a user or a tool. */
const asNotice = memoByIdentity(
  (message: ModelMessage): ModelMessage =>
    userText(NOTICE_LABEL + defused(textOf(message).slice(NOTICE_LABEL.length), "message"), message.timestamp),
);

const shownFor = memoChanges(fromStored);

const madeFrom = memoByIdentity((entry: Entry): ModelMessage | null => {
  switch (entry.type) {
    case "custom_message":
      return { role: "user", content: contentBlocks(entry.content), timestamp: timeOf(entry) };
    case "branch_summary":
      return entry.summary && typeof entry.summary === "string"
        ? summaryMessage(BRANCH_INTRODUCTION, defused(entry.summary, "summary"), entry)
        : null;
    default:
      return null;
  }
});

function fromStored(stored: JsonObject): ModelMessage | null {
  const timestamp = stored.timestamp as number | undefined;
  switch (stored.role) {
    case "user": {
      const message = (typeof stored.content === "string" ? stored : withBlocks(stored)) as UserMessage;
      return typeof message.speaker === "string" ? withSpeaker(message) : message;
    }
    case "assistant":
      return isDisplayRecord(stored) ? null : withBlocks(withSoundUsage(stored));
    case "toolResult": {
      if (!("details" in stored)) return withBlocks(stored);
      const { details: _notForTheModel, ...result } = stored;
      return withBlocks(result);
    }
    case "custom":
    case "hookMessage":
      return { role: "user", content: contentBlocks(stored.content), timestamp };
    case "bashExecution":
      return stored.excludeFromContext ? null : userText(describeCommand(stored), timestamp);
    default:
      return null;
  }
}

/** Content as a list of well-formed blocks. */
export function contentBlocks(content: unknown): Block[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return Array.isArray(content) ? content.filter(isBlock).map(inUsualSpelling) : [];
}

function isBlock(value: unknown): value is Block & JsonObject {
  if (!isObject(value) || typeof value.type !== "string") return false;
  if (value.type === "text") return typeof value.text === "string";
  if (value.type === "thinking") return typeof value.thinking === "string";
  return value.type !== "image" || typeof value.data === "string";
}

function inUsualSpelling(block: Block & JsonObject): Block {
  if (block.type === "toolCall") return asToolCall(block);
  if (block.type !== "toolResult") return block;
  const text = typeof block.text === "string" ? block.text : textOf({ content: contentBlocks(block.content) });
  return { type: "text", text };
}

/** A call whose name is not text counts as a half-written one. */
function asToolCall(block: Block & JsonObject): Block {
  const call = block.arguments === undefined ? { ...block, arguments: block.input } : block;
  return (typeof block.name === "string" ? call : { ...call, name: "" }) as Block;
}

const isSound = ({ input, output, cacheRead, cacheWrite, totalTokens }: JsonObject): boolean =>
  isCount(input ?? 0) &&
  isCount(output ?? 0) &&
  isCount(cacheRead ?? 0) &&
  isCount(cacheWrite ?? 0) &&
  isCount(totalTokens ?? 0);

/** A report with a count that is no count is not one to size requests by. */
function withSoundUsage(stored: JsonObject): JsonObject {
  const { usage } = stored;
  if (isObject(usage) && isSound(usage)) return stored;
  const { usage: _unsound, ...rest } = stored;
  return rest;
}

const isUsualBlock = (block: unknown): boolean => isBlock(block) && inUsualSpelling(block) === block;

function withBlocks(stored: JsonObject): ModelMessage {
  const { content } = stored;
  const isUsual = Array.isArray(content) && content.every(isUsualBlock);
  return (isUsual ? stored : { ...stored, content: contentBlocks(content) }) as unknown as ModelMessage;
}

/** OpenClaw stores copies of what it delivered as assistant messages that no model wrote. */
function isDisplayRecord({ provider, model }: JsonObject): boolean {
  return provider === "openclaw" && (model === "delivery-mirror" || model === "gateway-injected");
}

function describeCommand({ command, output, exitCode, cancelled, truncated }: JsonObject): string {
  return [
    `I ran a shell command: ${typeof command === "string" ? command : ""}`,
    output && typeof output === "string"
      ? `Its output${truncated ? ", cut short" : ""}:\n${output}`
      : "It printed nothing.",
    ...(cancelled ? ["It was cancelled."] : []),
    ...(typeof exitCode === "number" && exitCode !== 0 ? [`Its exit code was ${exitCode}.`] : []),
  ].join("\n");
}

function userText(text: string, timestamp: number | undefined): UserMessage {
  return { role: "user", content: [{ type: "text", text }], timestamp };
}

export function timeOf({ timestamp }: Entry): number {
  return (typeof timestamp === "string" && Date.parse(timestamp)) || 0;
}
