import { isObject, type JsonObject } from "../shared/json.js";
import { type AssistantMessage, type Block, blocksOf, isPaused, type ModelMessage, promptTokens } from "./message.js";

/** A provider's own summary of all that came before it. */
export interface ServerCompaction {
  kind: "compaction";
  vendor: "anthropic" | "openai";
  /** OpenAI's cannot be read. */
  summary?: string;
  /** Anthropic signs one that the host asked for, and wants it first in a request. */
  signature?: string;
  /** The provider failed to write it, and ignores it. */
  isEmpty: boolean;
}

/** What a provider did on its own side. An `item` is complete in itself, while a `call` needs its `result`. */
export type ServerBlock = ServerCompaction | { kind: "call" | "result"; id: unknown } | { kind: "item" };

const ITEM = { kind: "item" } as const;
const OTHER_ITEMS = ["fallback", "mcp_tool_listing", "mcp_list_tools", "tool_search_output"];
const SEALED = /^encrypted_?(?:content|index|stdout)$/i;

const objectAt = (value: unknown): JsonObject => (isObject(value) ? value : {});
const textIn = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);

/** Recognises the shapes of the two APIs, the AI SDK, LangChain and the Agents SDK. */
export function serverBlockOf(block: Block): ServerBlock | undefined {
  const fields = block as JsonObject;
  switch (block.type) {
    case "toolCall":
    case "thinking":
      return undefined;
    case "text":
    case "custom":
      return fields.providerOptions === undefined ? undefined : aiSdkCompaction(fields);
    case "compaction":
      return "content" in block
        ? claudeCompaction(fields.content, fields.signature)
        : openaiCompaction(fields.encrypted_content);
    case "server_tool_use":
    case "mcp_tool_use":
    case "server_tool_call":
      return { kind: "call", id: fields.id };
    case "tool-call":
      return { kind: "call", id: fields.toolCallId };
    case "tool-result":
    case "server_tool_call_result":
      return { kind: "result", id: fields.toolCallId };
    case "non_standard":
      return wrapped(fields.value);
    case "openaiAgentsItem":
      return wrapped(objectAt(fields.openaiAgents).item);
    default:
      if (block.type.endsWith("_tool_result")) return { kind: "result", id: fields.tool_use_id };
      return block.type.endsWith("_call") || OTHER_ITEMS.includes(block.type) ? ITEM : undefined;
  }
}

function wrapped(inner: unknown): ServerBlock | undefined {
  return isObject(inner) && typeof inner.type === "string" ? serverBlockOf(inner as Block) : undefined;
}

function aiSdkCompaction({ providerOptions, kind, text, textSignature }: JsonObject): ServerCompaction | undefined {
  const marks = Object.values(objectAt(providerOptions)).map(objectAt);
  const mark = marks.find(({ type }) => type === "compaction");
  if (!mark) return undefined;
  return kind === "openai.compaction"
    ? openaiCompaction(mark.encryptedContent ?? mark.itemId)
    : claudeCompaction(text, mark.signature ?? textSignature);
}

function claudeCompaction(content: unknown, signature: unknown): ServerCompaction {
  const summary = textIn(content);
  return { kind: "compaction", vendor: "anthropic", summary, signature: textIn(signature), isEmpty: !summary };
}

function openaiCompaction(sealed: unknown): ServerCompaction {
  return { kind: "compaction", vendor: "openai", isEmpty: !textIn(sealed) };
}

export const hasServerBlocks = (message: ModelMessage): boolean =>
  message.role === "assistant" && blocksOf(message).some(serverBlockOf);

/** The last compaction in an answer that stands for anything. */
export function compactionIn(answer: AssistantMessage): ServerCompaction | undefined {
  return blocksOf(answer)
    .map(serverBlockOf)
    .findLast((found): found is ServerCompaction => found?.kind === "compaction" && !found.isEmpty);
}

/** The provider goes on with an answer that it gets back as the last message. A compaction on demand is all there is. */
export function isResumable(message: ModelMessage | undefined): boolean {
  return message?.role === "assistant" && isPaused(message) && !compactionIn(message)?.signature;
}

/** What Anthropic's context editing cleared from the prompt, as its own adapter or LangChain's stores it. */
export function serverEditsOf(answer: AssistantMessage): JsonObject[] {
  const langchain = objectAt(Reflect.get(answer, "langchain"));
  return (
    [answer, langchain.response_metadata, langchain.additional_kwargs]
      .map((holder) => objectAt(objectAt(holder).context_management).applied_edits)
      .find(Array.isArray)
      ?.filter(isObject) ?? []
  );
}

/** An answer whose usage does not pass for the size of the prompt that was sent, if the provider worked on that prompt. */
export function withPromptSize(answer: AssistantMessage): AssistantMessage {
  const { usage } = answer;
  if (!usage || usage.prompt !== undefined) return answer;
  if (hasServerBlocks(answer)) return { ...answer, usage: { ...usage, prompt: 0 } };
  if (serverEditsOf(answer).length === 0) return answer;
  return { ...answer, usage: { ...usage, prompt: promptTokens(usage) } };
}

/** A block as text to count. Encrypted text counts about four times what the model reads of it. */
export function countableText(block: Block): string {
  return JSON.stringify(block, (name, value: unknown) =>
    typeof value === "string" && SEALED.test(name) ? value.slice(0, value.length / 4) : value,
  );
}

/** A block as text for a summariser, which works from the originals and cannot read what is encrypted. */
export function readableText(block: Block): string {
  if (serverBlockOf(block)?.kind === "compaction") return "";
  return JSON.stringify(block, (name, value: unknown) => (SEALED.test(name) ? undefined : value));
}
