import { splitModelId } from "../../budget/model.js";
import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { pacer } from "../../shared/pacer.js";
import { checkMessage, completeMessage } from "../../transcript/accept-message.js";
import { type AssistantMessage, type Message, type ToolCallBlock, toolCallsOf } from "../../transcript/message.js";
import type { Job } from "../core/job.js";
import { convert, isAnswerItem, isInstruction } from "./convert.js";
import { timeIn } from "./times.js";

/** Converts and checks a whole array. A message without a time gets that of the one before it, or else after it. */
export async function toMessages(job: Job, items: readonly unknown[], model: string | undefined): Promise<Message[]> {
  const times = items.map((item, at) => naming(at, () => timeIn(asObject(item))));
  let now = times.find((time) => time !== undefined) ?? Date.now();
  const messages: Message[] = [];
  /** By what a result calls them. */
  const calls = new Map<string, ToolCallBlock>();
  let open: AssistantMessage | undefined;
  const pace = pacer(job.signal);

  const add = (item: JsonObject, at: number): void => {
    for (const converted of convert(item, `call_${at}`)) {
      const call = converted.role === "toolResult" ? calls.get(converted.toolCallId) : undefined;
      const writer = writerOf(item, model);
      const named = converted.role === "assistant" && writer.provider !== "unknown" && { provider: writer.provider };
      const given = checkMessage({ ...converted, ...named, ...(call && { toolCallId: call.id }) });
      const message = completeMessage(given, { now, model: writer, toolNameOf: () => call?.name ?? "unknown" });
      if (message.role !== "assistant") open = undefined;
      else for (const made of toolCallsOf(message)) calls.set(nameInResult(item, made), made);
      if (open && message.role === "assistant" && isAnswerItem(item)) extend(open, message);
      else {
        messages.push(message);
        open = message.role === "assistant" && isAnswerItem(item) ? message : undefined;
      }
    }
  };
  for (const [at, item] of (items as JsonObject[]).entries()) {
    await pace();
    now = times[at] ?? now;
    if (!isInstruction(item)) naming(at, () => add(item, at));
    else job.skip(`messages[${at}]`, "left-out", "Instructions are not stored. Pass them as step's system option.");
  }
  return messages;
}

function asObject(item: unknown): JsonObject {
  if (isObject(item)) return item;
  throw new Error("It is not an object.");
}

function naming<T>(at: number, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    // The adapters' conversions speak of a server.
    const fault = messageOf(cause).replace(/^Invalid answer from the server \([^)]*\)\. (choices\.0\.message\.)?/, "");
    throw new ThreadkeepError("INVALID_MESSAGE", `Cannot import messages[${at}]. ${fault}`, { cause });
  }
}

/** A message's own `model` is the API's name for it, without a provider. */
function writerOf(item: JsonObject, model: string | undefined): { provider: string; name: string } {
  const given = splitModelId(model ?? "unknown");
  return typeof item.model === "string" ? { ...given, name: item.model } : given;
}

/** The Responses adapter's ids hold the item's id too, and the oldest kind of result names only the function. */
function nameInResult(item: JsonObject, call: ToolCallBlock): string {
  if (item.function_call) return call.name;
  return typeof item.call_id === "string" ? item.call_id : call.id;
}

function extend(answer: AssistantMessage, { content, stopReason }: AssistantMessage): void {
  answer.content.push(...content);
  if (stopReason === "toolUse") answer.stopReason = stopReason;
}
