// The SDK gives Claude's compaction as marked text. Stored as text, it would be taken for part of the reply.

import type { Block, OtherBlock } from "../../index.js";
import { isObject } from "../../shared/json.js";
import type { Compactions } from "../shared/require-compactions.js";
import type { Dialect } from "./dialect.js";
import { optionIn } from "./provider-options.js";
import type { CallOptions, Content, ProviderOptions } from "./sdk-types.js";

export const SENDABLE: Partial<Record<Dialect, Compactions>> = {
  anthropic: { anthropic: ["compaction", "text"] },
  responses: { openai: ["compaction", "custom"] },
};

/** What Claude's context editing cleared, as Anthropic's API reports it. */
export function contextManagementIn(providerOptions: ProviderOptions | undefined): { context_management?: object } {
  const management = optionIn({ providerOptions }, "contextManagement");
  const edits = isObject(management) && Array.isArray(management.appliedEdits) ? management.appliedEdits : [];
  const applied_edits = edits.filter(isObject).map((edit) => ({
    type: edit.type,
    cleared_input_tokens: edit.clearedInputTokens,
    cleared_tool_uses: edit.clearedToolUses,
    cleared_thinking_turns: edit.clearedThinkingTurns,
  }));
  return applied_edits.length > 0 ? { context_management: { applied_edits } } : {};
}

/** The block as Anthropic's API has it, or `undefined` for other text. */
export function toCompactionBlock(text: string, options: ProviderOptions | undefined): Block | undefined {
  const { type, signature } = options?.anthropic ?? {};
  return type === "compaction" ? { type, content: text || null, ...(signature && { signature }) } : undefined;
}

export const isSummary = (part: Pick<Content, "providerMetadata">): boolean =>
  part.providerMetadata?.anthropic?.type === "compaction";

/** For the SDK's result, whose text the host shows to the user. */
export const withoutSummary = (part: Content): Content =>
  part.type === "text" && isSummary(part) ? { ...part, text: "" } : part;

/** The SDK's part for Anthropic's block or for OpenAI's item, which has an id. */
export function toCompactionPart(block: Block): object {
  const { id: itemId, encrypted_content: encryptedContent, content, signature } = block as OtherBlock;
  if (itemId === undefined)
    return { type: "text", text: content ?? "", providerOptions: { anthropic: { type: "compaction", signature } } };
  const item = { type: "compaction", itemId, encryptedContent };
  return { type: "custom", kind: "openai.compaction", providerOptions: { openai: item, azure: item } };
}

/** Claude refuses the block once the host has turned compaction off, so its summary then goes as plain text. */
export function withReadableCompactions(call: CallOptions): CallOptions {
  const management = optionIn(call, "contextManagement");
  const edits = isObject(management) && Array.isArray(management.edits) ? management.edits : [];
  if (edits.some((edit) => isObject(edit) && String(edit.type).startsWith("compact"))) return call;
  const prompt = call.prompt.map((message) => {
    if (message.role !== "assistant") return message;
    const content = message.content.map((part) => {
      const { type, signature } = part.providerOptions?.anthropic ?? {};
      return type === "compaction" && !signature ? { ...part, providerOptions: undefined } : part;
    });
    return { ...message, content };
  });
  return { ...call, prompt };
}
