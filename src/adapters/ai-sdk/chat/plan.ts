import { convertToModelMessages, type ModelMessage as SdkMessage, type ToolSet, type UIMessage } from "ai";
import type { Session, TurnOptions } from "../../../index.js";
import { isSameJson } from "../../../shared/json.js";
import * as z from "../../../shared/schema.js";
import { isRunByClient } from "../approvals.js";
import { hasOutcome, type Part, type ToolPart, toolPartsOf } from "./parts.js";
import { questionOf, toSdkQuestion } from "./question.js";
import { nothingWaits, Refusal } from "./refusal.js";
import { type ChatRequest, checked, checkQuestion, checkSize } from "./request.js";
import { load, readerOf, recentAnswer } from "./to-ui-messages.js";

/** The turn that a request asks for. */
export interface Plan {
  /** Its input, if it has any. */
  message?: SdkMessage;
  options: Pick<TurnOptions, "messageId" | "replace">;
  /** The question that is answered. */
  questionId?: string;
  /** The answer that goes on: as the client has it, and its calls that the client has decided, by their place. */
  continues?: { had: UIMessage; decided: Map<number, Part> };
}

interface Rules {
  tools?: ToolSet;
  allowFileUrl?: (url: URL) => boolean;
}

/** Works out what is asked for from the last message and the store. It writes nothing. */
export async function planOf(session: Session, request: ChatRequest, rules: Rules): Promise<Plan> {
  const { last, isRegenerate, messageId } = request;
  if (last.role === "user" && (isRegenerate || messageId === undefined || messageId === last.id))
    return planAnswer(session, request, rules);
  if (!isRegenerate) return planContinuation(session, request, rules);
  // An answer that follows another, such as one to a scheduled job.
  const named = messageId === undefined ? undefined : (await readerOf(session).find([messageId])).get(messageId);
  if (named?.message.role !== "assistant" || named.isRetracted)
    throw new Refusal(409, "The chat has no such answer to regenerate.");
  return { options: { replace: named.id } };
}

async function planAnswer(session: Session, request: ChatRequest, { allowFileUrl }: Rules): Promise<Plan> {
  const { last, isRegenerate, messageId } = request;
  const { id } = last;
  const send = (question: UIMessage, replace?: string): Plan => ({
    message: toSdkQuestion(question),
    options: { messageId: id, replace },
    questionId: id,
  });
  // A new id is not looked for, which would read the whole history. The turn tells a retry.
  const stored = isRegenerate || messageId ? (await readerOf(session).find([id])).get(id) : undefined;
  if (!stored && messageId !== undefined && messageId !== id)
    throw new Refusal(409, "The chat has no such answer to regenerate.");
  // A message whose request failed is not stored, though the client can edit it or try it again.
  if (!stored) return send(checkQuestion(last, allowFileUrl));
  if (stored.message.role !== "user" || stored.isRetracted)
    throw new Refusal(409, "The chat has no such message of the user's.");

  const hasKey = stored.message.idempotencyKey?.endsWith(id) === true;
  const kept = questionOf(stored.id, stored.message);
  const isKept = ({ parts, metadata }: UIMessage): boolean =>
    isSameJson(parts, kept.parts) && isSameJson(metadata, kept.metadata);
  const question = isKept(last) ? kept : checkQuestion(last, allowFileUrl);
  if (!isKept(question)) return send(question, hasKey ? id : stored.id);
  // An edit that comes again.
  if (!isRegenerate && hasKey && (await load(session, 2))[0]?.shown.id === id) return send(kept);
  return { options: { replace: stored.id }, questionId: id };
}

async function planContinuation(session: Session, { last, messageId }: ChatRequest, { tools }: Rules): Promise<Plan> {
  if (last.role !== "assistant" || (messageId ?? last.id) !== last.id) throw nothingWaits();
  const stored = await recentAnswer(session, last.id);
  if (!stored)
    throw new Refusal(409, "That is not the chat's last answer, so its requests have lapsed. Load the chat again.");

  const { pendingCalls } = await session.status();
  const calls = toolPartsOf(stored.shown.parts);
  const decided = new Map<number, Part>();
  toolPartsOf(last.parts).forEach((given, at) => {
    const call = calls[at];
    const claim = checked(claimSchema, given, "tool part");
    if (claim.state !== "approval-responded" && !hasOutcome(given)) return;
    if (call?.toolCallId !== claim.toolCallId) throw nothingWaits();
    if (hasOutcome(call) || call.state === "approval-responded") {
      // A decision that comes again is passed over, but another one is too late.
      if (claim.state === "approval-responded" && claim.approval?.approved !== call.approval?.approved)
        throw nothingWaits();
      return;
    }
    const pending = pendingCalls.find(({ id }) => id === call.toolCallId);
    if (!pending) throw nothingWaits();
    const isClients = isRunByClient({ tools }, pending.name) && !call.providerExecuted;
    decided.set(at, decide(call, claim, isClients));
  });

  const continues = { had: last, decided };
  if (decided.size === 0) return { options: {}, continues };
  const content = (await Promise.all([...decided.values()].map((part) => toolContentOf(part, tools)))).flat();
  // Servers may number their calls afresh in each step.
  const options = { messageId: `${last.id} ${calls.length}` };
  return { message: { role: "tool", content }, options, continues };
}

const claimSchema = z.lazy(() =>
  z.object({
    toolCallId: z.string(),
    state: z.string(),
    output: z.unknown(),
    errorText: z.string().optional(),
    approval: z.object({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() }).optional(),
  }),
);

/** The stored call with the client's decision. Nothing else is taken from the client, least of all the input. */
function decide(call: ToolPart, claim: z.infer<typeof claimSchema>, isClients: boolean): Part {
  const { state, output = null, errorText = "", approval: given } = claim;
  checkSize([output, errorText, given], "tool's result");
  const isAsked = call.state === "approval-requested";
  if (isAsked && (given?.id !== call.approval.id || given.approved === undefined)) throw nothingWaits();
  const approval = isAsked ? { approval: { ...call.approval, ...given } } : {};
  if (isAsked && state === "approval-responded") return { ...call, ...approval, state } as Part;
  if (!isClients || (isAsked && !given?.approved)) throw nothingWaits();
  if (state === "output-available") return { ...call, ...approval, state, output } as Part;
  if (state === "output-error") return { ...call, ...approval, state, errorText } as Part;
  throw nothingWaits();
}

type ToolContent = Extract<SdkMessage, { role: "tool" }>["content"];

async function toolContentOf(part: Part, tools: ToolSet | undefined): Promise<ToolContent> {
  const kind = hasOutcome(part as ToolPart) ? "tool-result" : "tool-approval-response";
  const messages = await convertToModelMessages([{ role: "assistant", parts: [part] }], { tools });
  return messages.flatMap(({ role, content }) => (role === "tool" ? content.filter(({ type }) => type === kind) : []));
}
