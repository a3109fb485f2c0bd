import type { Frame } from "../budget/sizer.js";
import { type CompactionPlan, planCompaction } from "../compaction/plan.js";
import { makeValid } from "../context/hygiene.js";
import type { Survey } from "../context/survey.js";
import { messagesOf } from "../context/view.js";
import { abortable } from "../shared/abort.js";
import { ThreadkeepError } from "../shared/error.js";
import { copyJson } from "../shared/json.js";
import { rowChanger } from "../store/row-update.js";
import type { SessionEntry } from "../store/session-entry.js";
import { checkMessage, type MessageInput } from "../transcript/accept-message.js";
import type { Entry, MessageEntry } from "../transcript/entry.js";
import type { Llm, LlmRequest } from "../transcript/llm.js";
import type { AssistantMessage } from "../transcript/message.js";
import { storedSystemPrompt, systemPromptText } from "../transcript/system-prompt.js";
import { checkArguments, signalOf } from "./arguments.js";
import { type CompactionResult, compact } from "./compact.js";
import type { Conversation } from "./conversation.js";
import { messageDrafts } from "./drafts.js";
import { buildRequest, type Outstanding, rebuildRequest } from "./request-pipeline.js";
import { updateRow } from "./rows.js";
import type { Runtime } from "./runtime.js";
import type { Abortable, RowUpdate, Session, SessionContext, SessionStatus, StepOptions } from "./session.js";
import { surveyOf, type Workbench } from "./workbench.js";

/** What one call of a session's method works with. */
export type Scope = Pick<Workbench, "access" | "signal">;

/** Runs one call with the access that suits the moment: the turn's while it lasts, and otherwise from outside. */
export type Enter = <T>(signal: AbortSignal | undefined, work: (scope: Scope) => Promise<T>) => Promise<T>;

export class SessionHandle implements Session {
  private outstanding: Outstanding | undefined;
  private refusals: string[] = [];
  private delivered = false;

  constructor(
    private readonly runtime: Runtime,
    readonly key: string,
    private readonly enter: Enter,
  ) {}

  async step(llm: Llm, given: StepOptions = {}): Promise<AssistantMessage> {
    const options = checkArguments("step", given);
    if (typeof llm !== "function")
      throw new ThreadkeepError("INVALID_ARGUMENT", "step needs an Llm: a function from a request to an answer.");
    this.refusals = [];
    return this.enter(options.signal, async (scope) => {
      for (let request = await this.prepareIn(scope, options); ; ) {
        let answer: AssistantMessage;
        try {
          answer = await abortable(Promise.resolve(llm(request)), scope.signal);
          // Some clients return a refusal as a message instead of throwing it.
          const returned = answer?.stopReason === "error" && new Error(answer.errorMessage);
          if (returned && this.runtime.refusalIn(returned)) throw returned;
        } catch (error) {
          request = await this.recoverIn(scope, error);
          continue;
        }
        return this.recordIn(scope, checkMessage(answer));
      }
    });
  }

  async prepare(given: StepOptions = {}): Promise<LlmRequest> {
    const options = checkArguments("step", given);
    return this.enter(options.signal, (scope) => this.prepareIn(scope, options));
  }

  async record(answer: MessageInput, options?: Abortable): Promise<AssistantMessage> {
    const checked = checkMessage(answer);
    return this.enter(signalOf(options), (scope) => this.recordIn(scope, checked));
  }

  async recover(error: unknown, options?: Abortable): Promise<LlmRequest> {
    return this.enter(signalOf(options) ?? this.outstanding?.bench.signal, (scope) => this.recoverIn(scope, error));
  }

  markDelivered(): void {
    this.delivered = true;
  }

  async context(given: StepOptions = {}): Promise<SessionContext> {
    const options = checkArguments("step", given);
    return this.enter(options.signal, async (scope) => {
      const conversation = await scope.access.current(scope.signal);
      const frame = frameOf(options, conversation);
      const size = frame.system === undefined && !frame.tools ? undefined : this.runtime.sizer.frame(frame);
      const bench = { ...scope, runtime: this.runtime, model: this.runtime.models.find(options.model), frame: size };
      const messages = copyJson(makeValid(messagesOf(conversation.view)));
      return {
        messages,
        tokens: surveyOf(bench, conversation).tokens,
        ...(frame.system !== undefined && { system: frame.system }),
      };
    });
  }

  async append(messages: MessageInput | readonly MessageInput[], options?: Abortable): Promise<string[]> {
    const checked = Array.from(Array.isArray(messages) ? messages : [messages], checkMessage);
    return this.enter(signalOf(options), async ({ access, signal }) => {
      const entries = await access.append((conversation) => {
        const drafts = messageDrafts(this.runtime, conversation, checked);
        const interjected = !access.inTurn && conversation.holder !== undefined;
        return interjected ? drafts.map((draft) => ({ ...draft, threadkeep: { interjected } })) : drafts;
      }, signal);
      return entries.map(({ id }) => id);
    });
  }

  async compact(options: Abortable & { instructions?: string } = {}): Promise<CompactionResult> {
    const { signal, instructions } = checkArguments("compact", options);
    const keep = this.runtime.config.compaction.keepRecentTokens === undefined ? "nothing" : "recent";
    const plan = (survey: Survey): CompactionPlan | undefined => {
      const planned = planCompaction(survey, keep, survey.budget.threshold);
      return planned.removed.length > 0 || survey.view.carried.provisional ? planned : undefined;
    };
    return this.enter(signal, async (scope) => {
      const bench = this.benchAtRest(scope, await scope.access.current(scope.signal));
      return compact(bench, { trigger: "manual", instructions, plan });
    });
  }

  async history(options: Abortable & { limit?: number; before?: string } = {}): Promise<Entry[]> {
    checkArguments("history", options);
    const { limit = 100, before } = options;
    return this.enter(options.signal, async ({ access, signal }) => {
      const { log } = await access.current(signal);
      const page = log ? await abortable(log.reader.page(limit, before), signal) : before === undefined && [];
      if (page) return page;
      throw new ThreadkeepError(
        "INVALID_ARGUMENT",
        `The transcript of ${this.key} has no entry ${JSON.stringify(before)}.`,
      );
    });
  }

  async status(options?: Abortable): Promise<SessionStatus> {
    return this.enter(signalOf(options), async (scope) => {
      const conversation = await scope.access.current(scope.signal);
      const { key, log } = conversation;
      const { model, tokens, budget, view } = surveyOf(this.benchAtRest(scope, conversation), conversation);
      const row = copyJson(await this.runtime.storage.getRow(key));
      return {
        key,
        sessionId: row?.sessionId,
        row,
        transcript: log && this.runtime.storage.locate(log.name),
        model: model.id,
        tokens,
        contextWindow: budget.window,
        threshold: budget.threshold,
        messageCount: view.items.length,
        compactionCount: row?.compactionCount ?? 0,
        provisional: view.carried.provisional === true,
      };
    });
  }

  async update(change: RowUpdate, options?: Abortable): Promise<SessionEntry> {
    const apply = rowChanger(change);
    return this.enter(signalOf(options), async ({ access, signal }) =>
      copyJson(await updateRow(this.runtime, access.key, apply, signal)),
    );
  }

  /** For work between requests, which goes by the last one. */
  private benchAtRest(scope: Scope, { lastModel }: Conversation): Workbench {
    return { ...scope, runtime: this.runtime, model: this.runtime.models.find(lastModel) };
  }

  private async prepareIn(scope: Scope, options: StepOptions): Promise<LlmRequest> {
    const { runtime } = this;
    const conversation = await scope.access.current(scope.signal);
    const frame = frameOf(options, conversation);
    const model = runtime.models.find(options.model);
    conversation.lastModel = model;
    // A host that prepares afresh after each recovery must not lose what the refusal taught.
    const refusal = this.outstanding?.bench.model.id === model.id ? this.outstanding.bench.refusal : undefined;
    this.outstanding = await buildRequest(
      { ...scope, runtime, model, frame: runtime.sizer.frame(frame), refusal },
      frame,
    );
    this.delivered = false;
    return this.outstanding.request;
  }

  private async recordIn({ access, signal }: Scope, answer: MessageInput): Promise<AssistantMessage> {
    if (answer.role !== "assistant") {
      throw new ThreadkeepError("INVALID_MESSAGE", `An answer must have the role assistant, not ${answer.role}.`);
    }
    const sent = this.outstanding;
    this.outstanding = undefined;
    this.refusals = [];
    const [entry] = await access.append((conversation) => {
      const drafts = messageDrafts(this.runtime, conversation, [answer], sent?.bench.model);
      if (!sent) return drafts;
      const { after, ...record } = sent.record;
      const request = after === conversation.view.branch.at(-1)?.id ? record : sent.record;
      return drafts.map((draft) => ({ ...draft, threadkeep: { request } }));
    }, signal);
    return copyJson((entry as MessageEntry).message as AssistantMessage);
  }

  private async recoverIn(scope: Scope, error: unknown): Promise<LlmRequest> {
    scope.signal?.throwIfAborted();
    const refusal = this.runtime.refusalIn(error);
    try {
      // Leaving out all thinking either works the first time or never does.
      if (!this.outstanding || !refusal || (refusal.kind === "thinking" && this.refusals.includes("thinking")))
        throw error;
      const attempt = this.refusals.push(refusal.kind);
      this.outstanding = await rebuildRequest(this.outstanding, scope, { error, refusal, attempt });
      // The room that was made serves the next request, but a retry would make the user read the text twice.
      if (this.delivered) throw error;
      return this.outstanding.request;
    } catch (failure) {
      this.refusals = [];
      throw failure;
    }
  }
}

function frameOf({ system, tools }: StepOptions, { view }: Conversation): Frame {
  return { system: system ?? systemPromptText(storedSystemPrompt(view.branch)), tools };
}
