// OpenAI keeps a response's items for a limited time, and by default its provider sends only their ids.
import { isObject } from "../../shared/json.js";
import { optionIn, withOptions, withoutOptions } from "./provider-options.js";
import type { CallOptions, Model, PromptMessage, PromptPart } from "./sdk-types.js";

const ENCRYPTED = "reasoning.encrypted_content";
/** File search, MCP and image generation, whose items the provider can send only by their ids. */
const BY_ID_ONLY = /^(?:fs|mcp|ig)_/;
const REASONING_MODEL = /(?:^|[/.])(?:o\d|gpt-[5-9]|codex)/;

/** A call to the Responses API that holds the whole conversation. */
export function selfContained(call: CallOptions, model: Model): CallOptions {
  if (optionIn(call, "conversation") || optionIn(call, "previousResponseId")) return call;
  const store = Boolean(optionIn(call, "store") ?? call.tools?.some(asksForApproval));
  const provider = call.providerOptions?.azure ? "azure" : "openai";
  const given = optionIn(call, "include");
  // Without `store` the provider asks for it by itself.
  const asks = store && (REASONING_MODEL.test(model.modelId) || optionIn(call, "forceReasoning"));
  const include = asks ? { include: [...new Set([...(Array.isArray(given) ? given : []), ENCRYPTED])] } : {};
  const turn = call.prompt.findLastIndex(({ role }) => role === "user");
  const prompt = call.prompt.flatMap((message, at): PromptMessage[] => {
    if (message.role === "assistant") return [{ ...message, content: inFull(message.content, store) } as PromptMessage];
    if (message.role !== "tool" || at > turn) return [message];
    // A decision names its request by id, so it is sent only in its own turn.
    const content = message.content.filter(({ type }) => type !== "tool-approval-response");
    return content.length > 0 ? [{ ...message, content }] : [];
  });
  return withOptions({ ...call, prompt }, provider, { store, ...include });
}

/** The provider cannot send a request for approval back, so OpenAI has to hold it until the decision. */
function asksForApproval(tool: NonNullable<CallOptions["tools"]>[number]): boolean {
  return tool.type === "provider" && tool.id === "openai.mcp" && (tool.args.requireApproval ?? "never") !== "never";
}

function inFull(parts: readonly PromptPart[], store: boolean): PromptPart[] {
  const idOf = (part: PromptPart): unknown => optionIn(part, "itemId");
  const isEncrypted = (part: PromptPart): boolean => Boolean(optionIn(part, "reasoningEncryptedContent"));
  const encrypted = new Map(parts.filter(isEncrypted).map((part) => [idOf(part), part]));
  return parts.flatMap((part): PromptPart[] => {
    if (part.type === "reasoning") {
      // An item's summary comes in several parts, which only its id keeps together.
      const isSent = store ? encrypted.get(idOf(part)) === part : encrypted.has(idOf(part));
      if (!isSent) return [];
    }
    if (part.type === "tool-result" || (part.type === "tool-call" && part.providerExecuted)) {
      if (!store && !BY_ID_ONLY.test(part.toolCallId)) return [part];
      if (part.type === "tool-call") return [];
      const value = "value" in part.output ? part.output.value : undefined;
      const isEmpty = isObject(value) && Object.keys(value).length === 0;
      return isEmpty ? [] : [{ type: "text", text: `[Result of ${part.toolName}: ${JSON.stringify(value)}]` }];
    }
    // The provider drops a compaction that has no id.
    return [store && part.type !== "custom" ? withoutOptions(part, ["itemId"]) : part];
  });
}
