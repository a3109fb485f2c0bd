import { type AgentInputItem, type Session as AgentsSession, type protocol, RunState } from "@openai/agents";
import {
  type Message,
  type Session,
  type SessionManager,
  type Target,
  ThreadkeepError,
  type TurnOptions,
  type TurnResult,
  type UserMessage,
} from "../../index.js";
import { isObject } from "../../shared/json.js";
import { isRecalled } from "../../transcript/recall-entry.js";
import { entriesBack } from "../shared/entries-back.js";
import type { RunOptions } from "./run-link.js";
import { type Outcome, type RunRecord, runTurn } from "./run-turn.js";
import { toItems } from "./to-items.js";
import { toMessages, toUserMessage } from "./to-messages.js";

interface PausedRun extends RunRecord {
  getInterruptions(): unknown[];
}

/** A turn's outcome, with the result of the agent's run. */
export interface AgentTurnResult<Run> extends TurnResult {
  /** The SDK's result. A duplicate, a chat command or an idle turn has none. */
  run: Run | undefined;
}

/**
 * One conversation, as a `Session` of the Agents SDK. It holds no state, so one may be made for each message.
 *
 * @example
 * ```ts
 * import { Agent, OpenAIProvider, run } from "@openai/agents";
 * import { ThreadkeepSession, threadkeepModel } from "threadkeep/openai-agents";
 *
 * const agent = new Agent({ name: "Clerk", model: threadkeepModel(await new OpenAIProvider().getModel("gpt-5")) });
 * const chat = new ThreadkeepSession(sessions, "chat-42");
 * const result = await chat.turn(text, (options) => run(agent, text, options));
 * ```
 */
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
   * With a `RunState` for `input`, it goes on with the turn that stopped for approval. With `null`, it goes on
   * with whatever is waiting, and the SDK's input is `[]`.
   */
  async turn<Run extends RunRecord>(
    input: string | protocol.UserMessageItem | PausedRun | null,
    run: (options: RunOptions) => Promise<Run>,
    options: TurnOptions = {},
  ): Promise<AgentTurnResult<Run>> {
    const paused = input instanceof RunState ? input : undefined;
    const message = paused || input === null ? null : inputMessage(input);
    let outcome: Outcome<Run> = {};
    const work = async (session: Session): Promise<void> => {
      outcome = await runTurn(session, paused ?? (message ? "message" : "waiting"), run);
    };
    // A decision is no message, so it has no id and replaces nothing.
    const given = paused ? { ...options, messageId: undefined, replace: undefined } : options;
    const result = await this.sessions.turn(this.target, message, work, given);
    if (outcome.refusal) throw outcome.refusal;
    if (outcome.isPaused) return { ...result, kind: "idle", run: undefined };
    return { ...result, kind: paused && result.kind === "idle" ? "duplicate" : result.kind, run: outcome.run };
  }

  /** The conversation's key, which outlasts resets. */
  async getSessionId(): Promise<string> {
    return this.session.key;
  }

  /** The context as the model would get it: the summary, if there is one, and what came after. It has no recalled passages. */
  async getItems(limit = Number.POSITIVE_INFINITY): Promise<AgentInputItem[]> {
    const messages = limit > 0 ? (await this.session.context()).messages : [];
    return toItems(messages.filter((message) => !isRecalled(message))).slice(-limit);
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
    for await (const entry of entriesBack(this.session)) {
      if (entry.type !== "message") continue;
      const { message } = entry;
      const items = itemsOf(message);
      if (items.length === 0) continue;
      const [rest] = toMessages(items.slice(0, -1));
      await this.session.branch(entry.parentId ?? null);
      if (rest?.role === "assistant" && message.role === "assistant")
        await this.session.append({ ...message, content: rest.content, usage: undefined });
      return items.at(-1);
    }
    return undefined;
  }

  /** Starts a new session, and archives the transcript. */
  async clearSession(): Promise<void> {
    await this.sessions.reset(this.target);
  }
}

function inputMessage(input: unknown): UserMessage {
  const item = typeof input === "string" ? { role: "user", content: input } : input;
  if (!isObject(item) || item.role !== "user" || !(typeof item.content === "string" || Array.isArray(item.content)))
    throw new ThreadkeepError("INVALID_MESSAGE", "A turn starts with text, one user item, a RunState or null.");
  return toUserMessage(item as protocol.UserMessageItem);
}
