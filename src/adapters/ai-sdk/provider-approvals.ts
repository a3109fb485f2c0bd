// A call that the provider runs once it is approved is stored like one of the host's, with the decision as its result.
// That is how the session knows that it waits. The provider is sent its own form of both.
import type { ToolApprovalResponse, ToolCallPart, ToolResultPart } from "ai";
import { type Block, type ToolResultMessage, textOf } from "../../index.js";

interface ProviderApproval {
  approvalId: string;
  /** The provider's rules may change the block's own id. */
  toolCallId: string;
}

export function awaitingProviderCall(approval: ProviderApproval): object {
  const { approvalId, toolCallId } = approval;
  return { awaitingApproval: true, providerApproval: { approvalId, toolCallId } };
}

export function providerApprovalOf(block: Block): ProviderApproval | undefined {
  return Reflect.get(block, "providerApproval");
}

export function approvalResult({ toolCallId, toolName }: ToolCallPart): ToolResultPart {
  const output = { type: "text" as const, value: "The call was approved. The provider runs it." };
  return { type: "tool-result", toolCallId, toolName, output };
}

/** The stand-in result of a request that lapsed is an error, and so a denial. */
export function toApprovalResponse(result: ToolResultMessage, { approvalId }: ProviderApproval): ToolApprovalResponse {
  const verdict = result.isError ? { approved: false, reason: textOf(result) } : { approved: true };
  return { type: "tool-approval-response", approvalId, providerExecuted: true, ...verdict };
}
