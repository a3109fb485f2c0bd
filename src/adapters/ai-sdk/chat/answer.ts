import { isToolUIPart, type UIMessage } from "ai";
import { judgeReply } from "../../../context/silence.js";
import { type Message, type SessionStatus, textOf } from "../../../index.js";
import { isObject } from "../../../shared/json.js";
import type { HostEntry } from "../../../transcript/host-entry.js";
import { isFinalAnswer } from "../../../transcript/message.js";
import { UI_RECORD } from "../../../transcript/ui-record.js";
import { openRequests } from "../approvals.js";
import { filledIn, layoutOf, type Slot } from "./layout.js";
import { hasOutcome, type Part, partsOf, type ToolPart, toolPartsOf } from "./parts.js";

/** What a client was shown of an answer's first `count` messages. */
interface AnswerRecord {
  id: string;
  count: number;
  metadata?: unknown;
  layout: Slot[];
}

const LAPSED = "The request lapsed.";

/** The entry from which `answerOf` makes this UI message again. */
export function recordOf({ id, metadata, parts }: UIMessage, stored: readonly Message[]): HostEntry {
  const shown = stored.filter((message) => !isSilent(message));
  const data: AnswerRecord = { id, count: shown.length, metadata, layout: layoutOf(parts, partsOf(shown)) };
  return { type: "custom", customType: UI_RECORD, data };
}

const isSilent = (message: Message): boolean =>
  message.role === "assistant" &&
  isFinalAnswer(message) &&
  judgeReply(textOf(message), { background: false }).kind === "silent";

/**
 * The steps and results of one answer as a UI message. `status` is for the answer whose calls may still wait.
 * A record of more messages than there are may hold what was retracted, and is passed over.
 */
export function answerOf(id: string, messages: readonly Message[], record: unknown, status?: SessionStatus): UIMessage {
  const isSound = isObject(record) && Array.isArray(record.layout) && Number(record.count) <= messages.length;
  const { count = 0, layout = [], metadata } = (isSound ? record : {}) as Partial<AnswerRecord>;
  const recorded = partsOf(messages.slice(0, count));
  const all = count === messages.length ? recorded : partsOf(messages);
  // What came after the record: the results of its calls, and further steps.
  const results = new Map(toolPartsOf(all.slice(0, recorded.length)).map((part) => [part.toolCallId, part]));
  const parts = [
    ...filledIn(layout, recorded).map((part) =>
      isToolUIPart(part) ? withResult(part, results.get(part.toolCallId)) : part,
    ),
    ...all.slice(recorded.length),
  ];
  const lastStep = parts.findLastIndex(({ type }) => type === "step-start");
  return {
    id,
    role: "assistant",
    ...(metadata !== undefined && { metadata }),
    parts: parts.map((part, at) => atRest(part, at > lastStep ? status : undefined)),
  };
}

function withResult(part: ToolPart, stored: ToolPart | undefined): Part {
  if (hasOutcome(part) || !stored || !hasOutcome(stored) || part.providerExecuted) return part;
  const { state, output, errorText } = stored;
  const approval = part.approval ? { ...part.approval, approved: state !== "output-denied" } : stored.approval;
  return { ...part, state, output, errorText, approval } as Part;
}

/** Nothing streams after a reload, and only a request that is open can be answered. */
function atRest(part: Part, status: SessionStatus | undefined): Part {
  if (part.type === "text" || part.type === "reasoning")
    return part.state === "streaming" ? { ...part, state: "done" } : part;
  if (!isToolUIPart(part) || hasOutcome(part)) return part;
  const open = status && openRequests(status).find(({ call }) => call.toolCallId === part.toolCallId);
  if (open) {
    const approval = part.state === "approval-requested" ? part.approval : { id: open.request.approvalId };
    return { ...part, state: "approval-requested", approval } as Part;
  }
  if (part.state !== "approval-requested") return part;
  return { ...part, state: "output-denied", approval: { ...part.approval, approved: false, reason: LAPSED } };
}
