import { convertToModelMessages, type ModelMessage as SdkMessage, safeValidateUIMessages, type UIMessage } from "ai";
import { type Message, type Session, ThreadkeepError } from "../../../index.js";
import type { HostEntry } from "../../../transcript/host-entry.js";
import { toAnswer, toResultMessage, toUserMessage } from "../from-sdk.js";
import type { Content } from "../sdk-types.js";
import { recordOf } from "./answer.js";
import { toSdkQuestion } from "./question.js";
import { readerOf } from "./to-ui-messages.js";

/** Adds the messages whose ids the session does not have yet: all of them or, if one is malformed, none. */
export async function importUIMessages(session: Session, messages: readonly UIMessage[]): Promise<void> {
  const reader = readerOf(session);
  if (!Array.isArray(messages)) throw new ThreadkeepError("INVALID_ARGUMENT", "Give a list of UI messages.");
  const ids = new Set<string>();
  for (const [at, message] of messages.entries()) {
    const fault = await faultOf(message, ids);
    if (fault) throw new ThreadkeepError("INVALID_MESSAGE", `Invalid UI message ${at}. ${fault}`);
    ids.add(message.id);
  }
  const entries = new Map<string, Array<Message | HostEntry>>();
  for (const one of messages)
    entries.set(one.id, one.role === "user" ? [toUserMessage(toSdkQuestion(one))] : await entriesOf(one));
  await reader.appendNew(entries);
}

async function faultOf(message: UIMessage, earlier: ReadonlySet<string>): Promise<string | undefined> {
  // A request that failed leaves an answer without parts, which the SDK refuses.
  const isEmpty = message?.role === "assistant" && message.parts?.length === 0;
  if (!isEmpty && !(await safeValidateUIMessages({ messages: [message] })).success)
    return "It does not pass the SDK's validateUIMessages.";
  if (message.role === "system") return "A system message is no part of the history. Give it as instructions.";
  return !message.id || earlier.has(message.id) ? "It needs an id of its own." : undefined;
}

/** An answer's steps and results, and its record. A call without a result is kept only for the UI. */
async function entriesOf(answer: UIMessage): Promise<Array<Message | HostEntry>> {
  const { id, parts } = answer;
  if (parts.length === 0) return [];
  const finished = parts.filter((part) => !("toolCallId" in part) || part.state.startsWith("output-"));
  const stored: Message[] = [];
  for (const { role, content } of await convertToModelMessages([{ ...answer, parts: finished }])) {
    if (role === "assistant") stored.push(stepOf(id, content));
    if (role === "tool")
      for (const part of content) if (part.type === "tool-result") stored.push(toResultMessage(part));
  }
  if (stored.length === 0) stored.push(stepOf(id, []));
  return [...stored, recordOf(answer, stored)];
}

type StepContent = Extract<SdkMessage, { role: "assistant" }>["content"];

function stepOf(id: string, given: StepContent): Message {
  const parts = typeof given === "string" ? [{ type: "text" as const, text: given }] : given;
  const step = toAnswer({ content: [], finishReason: { unified: "stop", raw: undefined } });
  for (const part of parts) {
    if (part.type === "file") {
      const { content } = toUserMessage({ role: "user", content: [part] });
      if (typeof content !== "string") step.content.push(...content);
    } else step.content.push(...toAnswer({ content: contentOf(part) }).content);
  }
  const stopReason = step.content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
  return { ...step, stopReason, ui: { id } } as Message;
}

/** A part as the model gave it. */
function contentOf(part: Exclude<StepContent, string>[number]): Content[] {
  if (part.type === "tool-approval-request" || part.type === "reasoning-file") return [];
  const { providerOptions: providerMetadata, ...rest } = part;
  const content = { ...rest, providerMetadata };
  if (part.type === "tool-call") return [{ ...content, input: JSON.stringify(part.input ?? {}) } as Content];
  if (part.type !== "tool-result") return [content as Content];
  const { output } = part;
  return [{ ...content, result: Reflect.get(output, "value"), isError: output.type.startsWith("error") } as Content];
}
