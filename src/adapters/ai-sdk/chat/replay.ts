import { getToolName, isToolUIPart, type UIMessage, type UIMessageChunk } from "ai";
import { type Part, type ToolPart, toolPartsOf } from "./parts.js";

/** The chunks that take a client from the parts that it `had` of a stored answer to all of it. */
export function replayOf({ id, metadata, parts }: UIMessage, had: readonly Part[]): UIMessageChunk[] {
  const seen = toolPartsOf(had);
  const known = toolPartsOf(parts.slice(0, had.length));
  return [
    { type: "start", messageId: id, messageMetadata: metadata },
    ...known.flatMap((part, at) => (seen[at]?.toolCallId === part.toolCallId ? progressOf(part, seen[at]) : [])),
    ...parts.slice(had.length).flatMap(chunksOf),
  ];
}

function chunksOf(part: Part, at: number): UIMessageChunk[] {
  if (part.type === "step-start") return [{ type: "start-step" }];
  if (part.type === "text" || part.type === "reasoning") {
    const { type, text, state: _, ...rest } = part;
    const id = ("id" in part && part.id) || `stored-${at}`;
    return [
      { type: `${type}-start`, id },
      { type: `${type}-delta`, id, delta: text },
      { ...rest, type: `${type}-end`, id },
    ];
  }
  // Files, sources and data are their own chunks.
  if (!isToolUIPart(part)) return [part as UIMessageChunk];
  const { toolCallId, input, title, providerExecuted, toolMetadata, callProviderMetadata: providerMetadata } = part;
  const dynamic = part.type === "dynamic-tool" || undefined;
  const call = { toolCallId, toolName: getToolName(part), title, providerExecuted, toolMetadata, providerMetadata };
  if (part.state === "input-streaming") return [{ type: "tool-input-start", ...call, dynamic }];
  return [{ type: "tool-input-available", ...call, dynamic, input }, ...progressOf(part, undefined)];
}

function progressOf(part: ToolPart, seen: ToolPart | undefined): UIMessageChunk[] {
  if (part.state === seen?.state) return [];
  const { toolCallId, approval } = part;
  const chunks: UIMessageChunk[] = [];
  if (approval && !seen?.approval) {
    const { id: approvalId, approved, reason, requestReason, isAutomatic, signature } = approval;
    const request = { approvalId, toolCallId, reason: requestReason, isAutomatic, signature };
    chunks.push({ type: "tool-approval-request", ...request });
    if (approved !== undefined) chunks.push({ type: "tool-approval-response", approvalId, approved, reason });
  }
  const result = { toolCallId, providerMetadata: Reflect.get(part, "resultProviderMetadata") };
  if (part.state === "output-denied") chunks.push({ type: "tool-output-denied", toolCallId });
  if (part.state === "output-error") chunks.push({ type: "tool-output-error", ...result, errorText: part.errorText });
  if (part.state === "output-available")
    chunks.push({ type: "tool-output-available", ...result, output: part.output, preliminary: part.preliminary });
  return chunks;
}
