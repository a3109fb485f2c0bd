import { randomUUID } from "node:crypto";
import {
  type Agent,
  type AgentInputItem,
  type Session as AgentsSession,
  type protocol,
  RunState,
} from "@openai/agents";
import {
  type Message,
  type Session,
  type SessionManager,
  type Target,
  ThreadkeepError,
  type TurnOptions,
  type TurnResult,
  toolCallsOf,
  type UserMessage,
} from "../../index.js";
import { isObject } from "../../shared/json.js";
import { extrasOf, withExtras } from "./extras.js";
import { messagesBackTo } from "./messages-back-to.js";
import { RunLink, type RunOptions } from "./run-link.js";
import { toItems } from "./to-items.js";
import { isUser, toMessages, toUserMessage } from "./to-messages.js";

/** What is used of a `RunResult`, a `StreamedRunResult` or a `RunState`, whatever their agent and context. */
interface RunRecord {
  readonly history: AgentInputItem[];
  readonly completed?: Promise<void>;
}

interface PausedRun extends RunRecord {
  getInterruptions(): unknown[];
}

export interface AgentTurnResult<Run> extends TurnResult {
  /** The SDK's result. A duplicate or a chat command has none. */
  run: Run | undefined;
}

/** One conversation, as a `Session` of the Agents SDK. It holds no state, so one may be made for each message. */
export class ThreadkeepSession implements AgentsSession {
  private readonly session: Session;

  constructor(
    private readonly sessions: SessionManager,
    private readonly target: Target,
  ) {
    this.session = sessions.open(target);
  }

  /**
   * Runs one turn. `run` passes `options` to the SDK and returns its result; a stream is read inside it.
   * With a `RunState` for `input`, it goes on with the turn that stopped for approval.
   */
  async turn<Run extends RunRecord>(
    input: string | protocol.UserMessageItem | PausedRun,
    run: (options: RunOptions) => Promise<Run>,
    options: TurnOptions = {},
  ): Promise<AgentTurnResult<Run>> {
    const paused = input instanceof RunState ? input : undefined;
    // A message that comes again unanswered is not stored again, which is how a paused turn is taken up.
    const message = paused ? await this.lastInput() : inputMessage(input, options.messageId ?? randomUUID());
    let link: RunLink | undefined;
    let result: Run | undefined;
    const work = async (session: Session): Promise<void> => {
      const open = paused ? await openCallsOf(session, paused) : new Set<string>();
      link = new RunLink(session, options.signal, open, paused ? paused.history.filter(isUser).length : 1);
      result = await finishRun(link, run, paused !== undefined);
    };
    try {
      const { messageId } = extrasOf(message);
      return { ...(await this.sessions.turn(this.target, message, work, { ...options, messageId })), run: result };
    } finally {
      link?.release();
    }
  }

  private async lastInput(): Promise<Message> {
    const found = await messagesBackTo(this.session, ({ message }) => extrasOf(message).messageId !== undefined);
    if (!found) throw notPaused(this.session);
    return found[0].message;
  }

  /** The conversation's key, which outlasts resets. */
  async getSessionId(): Promise<string> {
    return this.session.key;
  }

  /** The context as the model would get it: the summary, if there is one, and what came after. */
  async getItems(limit = Number.POSITIVE_INFINITY): Promise<AgentInputItem[]> {
    return limit > 0 ? toItems((await this.session.context()).messages).slice(-limit) : [];
  }

  async addItems(items: AgentInputItem[]): Promise<void> {
    if (items.length > 0) await this.session.append(toMessages(items));
  }

  /** Takes the last stored item out of the context. It stays in the transcript, on the branch that is left. */
  async popItem(): Promise<AgentInputItem | undefined> {
    const itemsOf = (message: Message): AgentInputItem[] => {
      if (message.role === "bashExecution") return [];
      return toItems([message.role === "custom" ? { role: "user", content: message.content } : message]);
    };
    const [entry] = (await messagesBackTo(this.session, ({ message }) => itemsOf(message).length > 0)) ?? [];
    if (!entry) return undefined;
    const { message } = entry;
    const items = itemsOf(message);
    const [rest] = toMessages(items.slice(0, -1));
    await this.session.branch(entry.parentId ?? null);
    if (rest?.role === "assistant" && message.role === "assistant")
      await this.session.append({ ...message, content: rest.content, usage: undefined });
    return items.at(-1);
  }

  /** Starts a new session, and archives the transcript. */
  async clearSession(): Promise<void> {
    await this.sessions.reset(this.target);
  }
}

function inputMessage(input: unknown, messageId: string): UserMessage {
  const item = typeof input === "string" ? { role: "user", content: input } : input;
  if (!isObject(item) || item.role !== "user" || !(typeof item.content === "string" || Array.isArray(item.content)))
    throw new ThreadkeepError("INVALID_MESSAGE", "A turn starts with text, one user item or a RunState.");
  return withExtras(toUserMessage(item as protocol.UserMessageItem), { messageId });
}

async function finishRun<Run extends RunRecord>(
  link: RunLink,
  run: (options: RunOptions) => Promise<Run>,
  isResumed: boolean,
): Promise<Run> {
  let result: Run | undefined;
  try {
    result = await link.start(run);
    await result?.completed;
  } catch (error) {
    // A run that fails, as on `maxTurns`, may have results that no model call has seen.
    const state = isObject(error) && error.state instanceof RunState ? error.state : result;
    await link.saveResults(state?.history ?? []).catch(() => {});
    throw error;
  }
  if (!Array.isArray(result?.history) || !(link.wasUsed || isResumed || Reflect.get(result, "cancelled"))) {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "The callback of turn must pass on its options and return the result: (options) => run(agent, input, options).",
    );
  }
  await link.saveResults(result.history);
  if (!Reflect.get(result, "cancelled")) link.checkWrapped();
  return result;
}

/** The calls of the last answer that have no result. They must be the paused run's, or its tools would run twice. */
async function openCallsOf(
  session: Session,
  paused: Pick<RunState<unknown, Agent>, "getInterruptions" | "currentAgent">,
): Promise<Set<string>> {
  const entries = (await messagesBackTo(session, ({ message }) => message.role === "assistant")) ?? [];
  const open = new Set<string>();
  for (const { message } of entries) {
    if (message.role === "assistant") for (const { id } of toolCallsOf(message)) open.add(id);
    else if (message.role === "toolResult") open.delete(message.toolCallId);
  }
  const waiting = new Set<string>();
  for (const item of paused.getInterruptions()) {
    if ("callId" in item.rawItem && item.rawItem.callId && item.agent === paused.currentAgent)
      waiting.add(item.rawItem.callId);
  }
  if ([...waiting].some((id) => !open.has(id))) throw notPaused(session);
  return open;
}

function notPaused({ key }: Session): ThreadkeepError {
  return new ThreadkeepError(
    "INVALID_ARGUMENT",
    `${key} is not waiting for this RunState: it has been resumed, reset or has moved on. Start a new turn.`,
  );
}
