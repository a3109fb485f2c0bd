import type { ModelMessage as SdkMessage, ToolApprovalRequest, ToolApprovalResponse, ToolCallPart } from "ai";
import { type Block, type Session, type SessionEntry, ThreadkeepError, type ToolCallBlock } from "../../index.js";

/**
 * A request is issued after the call is stored, so it is kept on the row.
 * Taking it from there is atomic, which is why one approval cannot run a tool twice.
 */
const FIELD = "aiSdkApprovals";

interface Pending {
  call: ToolCallPart;
  request: ToolApprovalRequest;
}

const pendingOn = (row: SessionEntry | undefined): Pending[] => (Array.isArray(row?.[FIELD]) ? row[FIELD] : []);

/** Remembers the requests of a step that someone has to answer. They replace any earlier ones. */
export async function savePending(session: Session, [answer]: readonly SdkMessage[]): Promise<void> {
  const parts = answer?.role === "assistant" && typeof answer.content !== "string" ? answer.content : [];
  const calls = parts.filter((part) => part.type === "tool-call");
  const pending = parts.flatMap((request) =>
    request.type === "tool-approval-request" && !request.isAutomatic
      ? { request, call: calls.find(({ toolCallId }) => toolCallId === request.toolCallId) }
      : [],
  );
  if (pending.length > 0) await session.update({ [FIELD]: pending });
}

/** The request that each response answers, if it still waits. */
export async function findPending(
  session: Session,
  responses: readonly ToolApprovalResponse[],
): Promise<Array<Pending | undefined>> {
  if (responses.length === 0) return [];
  const pending = pendingOn((await session.status()).row);
  // After a reset or a compaction the model would never see the result.
  const blocks = (await session.context()).messages.flatMap(({ role, content }) =>
    role === "assistant" ? content : [],
  );
  const isInContext = ({ toolName, toolCallId, providerExecuted }: ToolCallPart): boolean =>
    blocks.some((block: Block) =>
      providerExecuted
        ? (block as Partial<ToolCallPart>).toolCallId === toolCallId
        : (block as ToolCallBlock).awaitingApproval && (block as ToolCallBlock).name === toolName,
    );
  return responses.map(({ approvalId }) =>
    pending.find(({ request, call }) => request.approvalId === approvalId && isInContext(call)),
  );
}

/** `found`, unless one of the responses answers no request that waits. */
export function requireWaiting(
  found: Array<Pending | undefined>,
  responses: readonly ToolApprovalResponse[],
): Pending[] {
  return found.map((pending, index) => {
    if (pending) return pending;
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      `No call waits for the approval ${JSON.stringify(responses[index]?.approvalId)}: it is unknown, was answered, or has lapsed. Send a message to have the model ask again.`,
    );
  });
}

/** Uses the requests up, and gives the messages from which the SDK carries out the responses. */
export async function takePending(session: Session, responses: ToolApprovalResponse[]): Promise<SdkMessage[]> {
  const taken = requireWaiting(await findPending(session, responses), responses);
  const ids = new Set(responses.map(({ approvalId }) => approvalId));
  await session.update((row) => {
    const left = pendingOn(row).filter(({ request }) => !ids.has(request.approvalId));
    return { [FIELD]: left.length > 0 ? left : undefined };
  });
  return [
    { role: "assistant", content: taken.flatMap(({ call, request }) => [call, request]) },
    { role: "tool", content: responses },
  ];
}
