import type { ModelMessage as SdkMessage, ToolApprovalRequest, ToolCallPart } from "ai";
import type { Session, SessionStatus } from "../../index.js";
import type { Settings } from "./sdk-types.js";

/**
 * The SDK issues a request after its call is stored. Its id, its signature and the input as it was shown, after any
 * repair, cannot be derived from the transcript, so they are kept on the row.
 */
const FIELD = "aiSdkApprovals";

export interface IssuedRequest {
  call: ToolCallPart;
  request: ToolApprovalRequest;
}

/** Known before the SDK decides. A call that then needs no approval gets its result, or loses the mark if the turn fails. */
export function mayNeedApproval({ toolApproval, tools }: Settings, name: string): boolean {
  const tool = tools?.[name];
  if (tool?.needsApproval) return true;
  return typeof toolApproval === "function" ? tool?.execute !== undefined : toolApproval?.[name] !== undefined;
}

export function isRunByClient({ tools }: Pick<Settings, "tools">, name: string): boolean {
  return tools?.[name] !== undefined && !tools[name].execute;
}

/** Remembers the requests of a step that someone has to answer. */
export async function saveRequests(session: Session, [answer]: readonly SdkMessage[]): Promise<void> {
  const parts = answer?.role === "assistant" && typeof answer.content !== "string" ? answer.content : [];
  const calls = parts.filter((part) => part.type === "tool-call");
  const issued = parts.flatMap((request) =>
    request.type === "tool-approval-request" && !request.isAutomatic
      ? { request, call: calls.find(({ toolCallId }) => toolCallId === request.toolCallId) }
      : [],
  );
  if (issued.length > 0) await session.update({ [FIELD]: issued });
}

/** The requests whose calls still wait. The session turns a call's mark to `false` once its tool may have started. */
export function openRequests(status: SessionStatus): IssuedRequest[] {
  return issuedOn(status).filter(({ call }) =>
    status.pendingCalls.some(({ id, awaitingApproval }) => id === call.toolCallId && awaitingApproval !== false),
  );
}

/** For a turn that goes on. Servers reuse call ids, so an old request could otherwise pass for that of a later call. */
export async function forgetRequests(session: Session, { row }: SessionStatus): Promise<void> {
  if (row?.[FIELD] !== undefined) await session.update({ [FIELD]: undefined });
}

/** For a background turn, which leaves the requests as they are unless it uses one of their call ids again. */
export async function forgetIfReused(session: Session, status: SessionStatus, ids: readonly string[]): Promise<void> {
  if (issuedOn(status).some(({ call }) => ids.includes(call.toolCallId))) await forgetRequests(session, status);
}

function issuedOn({ row }: SessionStatus): IssuedRequest[] {
  return Array.isArray(row?.[FIELD]) ? row[FIELD] : [];
}
