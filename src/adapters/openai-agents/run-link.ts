import { AsyncLocalStorage } from "node:async_hooks";
import {
  type AgentInputItem,
  type CallModelInputFilter,
  type CallModelInputFilterArgs,
  MemorySession,
  type ModelInputData,
  type ModelRequest,
  type protocol,
  type RunContext,
  type RunContextAwareSession,
  type Tool,
} from "@openai/agents";
import {
  type AssistantMessage,
  type Message,
  type Session,
  ThreadkeepError,
  type ToolCallBlock,
  toolCallsOf,
} from "../../index.js";
import { randomUUID } from "../../shared/platform/crypto.js";
import { holdInbox } from "../../shared/turn-watch.js";
import { ANSWER_PASSED } from "../../transcript/message.js";
import { mayNeedApproval } from "./approval.js";
import { judgeOverheard } from "./guardrails.js";
import {
  earlierLeftBy,
  filterBetween,
  HANDOFF_FILTERED,
  type HandingOver,
  itemsBefore,
  wasFiltered,
} from "./handoffs.js";
import { hasInputGuardrails, onRunSetup, type RunSetup } from "./run-setup.js";
import { isResult, isUser, toMessages } from "./to-messages.js";

/** To be spread into the options of `run`. */
export interface RunOptions {
  session: RunContextAwareSession;
  callModelInputFilter: CallModelInputFilter;
  signal: AbortSignal | undefined;
}

interface RunStart {
  /** Stored messages that the SDK is to take for the start of its input. */
  earlier: AgentInputItem[];
  /** The stored calls that the run will give results for. */
  openCalls: ToolCallBlock[];
  /** How many of the run's user messages are stored. Unset if all that it starts with are. */
  userCount: number | undefined;
  /** Where a resumed run had got to. */
  paused: { agent: HandingOver; history: AgentInputItem[]; isFiltered: boolean; context: RunContext } | undefined;
}

type RunningAgent = CallModelInputFilterArgs["agent"];

/** The filter leaves this field on an item for the wrapper, so that a nested agent on the same model stays apart. */
const TAG = "threadkeepRun";
const links = new Map<unknown, RunLink>();
/** The id of the link whose run this code is part of. Unlike a run's context, it cannot be shared between turns. */
const runningId = new AsyncLocalStorage<string>();
/** An agent serves many conversations at once, so it gets one listener, which finds the turn by the run's context. */
const watched = new WeakSet<RunningAgent>();
const linksByContext = new WeakMap<RunContext, RunLink | undefined>();

/** The hook gives a result as a string. For these it is not what the model will get, so they wait for the item. */
const NOT_FINAL = /^aborted$|"type": ?"(?:text|image|file)"/;

/** Joins one run of the SDK to one turn, and stores each thing once, as soon as the SDK shows it. */
export class RunLink {
  readonly options: RunOptions;
  private readonly id = randomUUID();
  /** Whether the run was given `options`, and got as far as a model call. */
  wasUsed = false;
  /** Whether the run has stored an answer. */
  hasAnswer = false;
  /** The ids of the stored calls that have no result yet. */
  private openCalls: Set<string>;
  private userCount: number | undefined;
  /** The last answer, if it called no tool and the SDK has not yet let it pass. */
  unjudged: "whole" | "partial" | undefined;
  /** The agent of the last model call. */
  agent: RunningAgent | undefined;
  /** What the SDK gave and got at that call. */
  private lastInput: readonly AgentInputItem[] = [];
  lastOutput: readonly AgentInputItem[] = [];
  private readonly pausedAgent: HandingOver | undefined;
  private readonly pausedContext: RunContext | undefined;
  setup: RunSetup | undefined;
  /** The context before the run's own items. */
  private earlierTurns: AgentInputItem[] | undefined;
  /** Once a handoff has been filtered, what is left of that. */
  private filtered: AgentInputItem[] | undefined;
  private context: RunContext | undefined;
  private writes: Promise<unknown> = Promise.resolve();
  /** The filter has run, and the wrapper has not yet been called. */
  private unclaimed = false;

  /** The turn that a request belongs to, if any. The request is that turn's to answer from here on. */
  static claim({ input }: ModelRequest): RunLink | undefined {
    const last = typeof input === "string" ? undefined : input.at(-1);
    if (!last || !(TAG in last)) return undefined;
    const link = links.get(last[TAG]);
    if (!link) throw turnIsOver();
    link.unclaimed = false;
    return link;
  }

  /** The turn that this code runs in, unless it has ended. */
  static running(): RunLink | undefined {
    return links.get(runningId.getStore());
  }

  constructor(
    readonly session: Session,
    { earlier, openCalls, userCount, paused }: RunStart,
  ) {
    this.pausedAgent = paused?.agent;
    this.lastInput = paused?.history ?? [];
    this.filtered = paused?.isFiltered ? [] : undefined;
    this.pausedContext = paused?.context;
    this.openCalls = idsOf(openCalls);
    this.userCount = userCount;
    // The runner sees only its input and what it added itself: the context is put in at each model call.
    const added = new MemorySession({ sessionId: session.key, initialItems: earlier });
    const callModelInputFilter = (args: CallModelInputFilterArgs): Promise<ModelInputData> => this.filter(args);
    onRunSetup(callModelInputFilter, (setup) => {
      this.setup = setup;
    });
    this.options = {
      signal: session.signal,
      callModelInputFilter: Object.assign(callModelInputFilter, { preserveInputIdentity: true }),
      session: {
        acceptsRunContext: true,
        getSessionId: () => added.getSessionId(),
        popItem: () => added.popItem(),
        clearSession: () => added.clearSession(),
        getItems: (limit, context) => {
          this.context ??= context;
          // Where runs share a context, the hook cannot tell whose result it has.
          if (context)
            linksByContext.set(
              context,
              linksByContext.has(context) && linksByContext.get(context) !== this ? undefined : this,
            );
          return added.getItems(limit);
        },
        addItems: async (items) => {
          await this.saveResults(items);
          await added.addItems(items);
        },
      },
    };
    links.set(this.id, this);
  }

  start<T>(run: (options: RunOptions) => T): T {
    return runningId.run(this.id, run, this.options);
  }

  private async filter({ modelData, agent }: CallModelInputFilterArgs): Promise<ModelInputData> {
    if (!links.has(this.id)) throw turnIsOver();
    this.checkWrapped();
    const { input } = modelData;
    await this.saveResults(input);
    const from = this.agent ?? this.pausedAgent;
    if (from && from !== agent) await this.handOver(from, agent, input);
    // No guardrail would see a message that a step took in, and an agent behind a filter would not get it.
    const isGuarded = hasInputGuardrails(this.setup) || agent.inputGuardrails.length > 0;
    holdInbox(this.session, isGuarded || this.filtered !== undefined);
    if (this.pausedContext && this.setup && !this.wasUsed)
      await judgeOverheard(this.session, this.setup, this.pausedContext);
    this.lastInput = input;
    const users = input.filter(isUser);
    this.userCount ??= users.length;
    const added = users.slice(this.userCount);
    this.userCount += added.length;
    await this.append(toMessages(added));
    if (!watched.has(agent)) {
      agent.on("agent_tool_end", (context, tool, text, { toolCall }) =>
        linksByContext.get(context)?.onToolEnd(tool, text, toolCall),
      );
      agent.on("agent_end", (context) => linksByContext.get(context)?.onAgentEnd(agent));
    }
    watched.add(agent);
    this.wasUsed = true;
    this.agent = agent;
    this.unclaimed = true;
    // A handoff's filter may leave nothing to put the tag on.
    const last = input.at(-1) ?? { role: "user", content: "" };
    return { ...modelData, input: [...input.slice(0, -1), Object.assign({ [TAG]: this.id }, last)] };
  }

  private async handOver(from: HandingOver, to: HandingOver, input: AgentInputItem[]): Promise<void> {
    const filter = filterBetween(from, to) ?? this.setup?.config.handoffInputFilter;
    if (!filter && !wasFiltered(this.lastInput, this.lastOutput, input)) return;
    const earlier = { inputHistory: this.filtered ?? this.earlierTurns ?? [], runContext: this.context };
    this.filtered = earlierLeftBy(filter, earlier, this.lastInput, input);
    this.userCount = undefined;
    // The SDK never shows the results that the filter took out.
    const content = [{ type: "text" as const, text: `The conversation was handed to ${to.name}.` }];
    const results = [...this.openCalls].map((toolCallId) => ({ role: "toolResult" as const, toolCallId, content }));
    this.openCalls.clear();
    await this.session.append([...results, { type: "custom", customType: HANDOFF_FILTERED }]);
  }

  /** What the model is sent: the session's context or, behind a handoff's filter, only what that has left. */
  inputFor(context: AgentInputItem[]): AgentInputItem[] {
    if (this.filtered) {
      const left = [...this.filtered, ...this.lastInput];
      // Some providers refuse a conversation that no user has begun.
      return left[0] && isUser(left[0]) ? left : [{ role: "user", content: "(continue)" }, ...left];
    }
    if (!this.pausedAgent) this.earlierTurns ??= itemsBefore(context, this.lastInput);
    return context;
  }

  /** Applies the runner's own filter, whose place the turn's has taken. */
  async applyRunnerFilter(data: ModelInputData): Promise<ModelInputData> {
    const filter = this.setup?.config.callModelInputFilter;
    if (!filter || !this.agent) return data;
    const context = (this.context ?? this.pausedContext)?.context;
    return filter({ modelData: structuredClone(data), agent: this.agent, context });
  }

  /** Saves a result while the other tools of its round are still running. */
  private onToolEnd(tool: Tool, text: string, toolCall: protocol.ToolCallItem): void {
    if (toolCall.type !== "function_call" || tool.type !== "function") return;
    if (tool.outputSchema || NOT_FINAL.test(text)) return;
    const { name, namespace, callId, caller } = toolCall;
    const output = { type: "text" as const, text };
    // A failure stays in `writes`, and is thrown by whatever comes next.
    this.saveResults([
      { type: "function_call_result", name, namespace, callId, caller, status: "completed", output },
    ]).catch(() => {});
  }

  /** The SDK tells of the end only once the output guardrails have passed. */
  private onAgentEnd(agent: RunningAgent): void {
    if (agent === this.agent) this.passAnswer().catch(() => {});
  }

  /** Records that the last answer stands, even if the turn should still fail. */
  async passAnswer(): Promise<void> {
    if (this.unjudged === "whole")
      this.writes = this.writes.then(() => this.session.append({ type: "custom", customType: ANSWER_PASSED }));
    this.unjudged = undefined;
    await this.writes;
  }

  async markApprovals(answer: AssistantMessage): Promise<void> {
    for (const call of toolCallsOf(answer)) {
      const called = this.agent?.tools.find(({ name }) => name === call.name);
      if (await mayNeedApproval(called)) call.awaitingApproval = true;
    }
  }

  /** Takes note of a stored answer, and stores what follows it if the provider ran tools itself. */
  async onAnswer(answer: AssistantMessage, rest: Message[]): Promise<void> {
    this.hasAnswer = true;
    this.unjudged = answer.provisional ? "whole" : undefined;
    await this.append(rest);
    this.openCalls = idsOf(
      [answer, ...rest].flatMap((message) => (message.role === "assistant" ? toolCallsOf(message) : [])),
    );
    for (const message of rest) if (message.role === "toolResult") this.openCalls.delete(message.toolCallId);
  }

  /** Stores those of the run's results that are not stored yet. */
  async saveResults(items: readonly AgentInputItem[]): Promise<void> {
    // Some servers use a call id again in each answer, so only the last item with an id counts.
    const latest = new Map(items.flatMap((item) => ("callId" in item ? [[item.callId, item]] : [])));
    const results = [...latest.values()].filter((item) => isResult(item) && this.openCalls.delete(item.callId));
    await this.append(toMessages(results));
  }

  private append(messages: Message[]): Promise<unknown> {
    if (messages.length > 0) this.writes = this.writes.then(() => this.session.append(messages));
    return this.writes;
  }

  checkWrapped(): void {
    if (!this.unclaimed) return;
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "An agent's model was called without its history, and its answer was not stored. Wrap it in threadkeepModel(), or its provider in threadkeepProvider().",
    );
  }

  release(): void {
    links.delete(this.id);
    if (this.context && linksByContext.get(this.context) === this) linksByContext.delete(this.context);
  }
}

const idsOf = (calls: ToolCallBlock[]): Set<string> => new Set(calls.map(({ id }) => id));

function turnIsOver(): ThreadkeepError {
  return new ThreadkeepError(
    "INVALID_ARGUMENT",
    "The turn of this run has ended. Return the run's result from the callback of turn.",
  );
}
