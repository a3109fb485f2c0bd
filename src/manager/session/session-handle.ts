import { type CompactionPlan, planCompaction } from "../../compaction/plan.js";
import type { Survey } from "../../context/survey.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import { rowChanger } from "../../store/row-update.js";
import type { SessionEntry } from "../../store/session-entry.js";
import { checkMessage, type MessageInput } from "../../transcript/accept-message.js";
import type { Entry } from "../../transcript/entry.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import type { AssistantMessage } from "../../transcript/message.js";
import { checkArguments, signalOf } from "../arguments.js";
import { type CompactionResult, compact } from "../compact/compact.js";
import { Stepper } from "../request/stepper.js";
import { type Scope, surveyOf, type Workbench } from "../request/workbench.js";
import type { Runtime } from "../runtime.js";
import type { Conversation } from "../state/conversation.js";
import { updateRow } from "../state/rows.js";
import { messageDrafts } from "./drafts.js";
import type { Abortable, RowUpdate, Session, SessionContext, SessionStatus, StepOptions } from "./session.js";

/** Runs one call with the access that suits the moment: the turn's while it lasts, and otherwise from outside. */
export type Enter = <T>(signal: AbortSignal | undefined, work: (scope: Scope) => Promise<T>) => Promise<T>;

export class SessionHandle implements Session {
  private readonly stepper: Stepper;

  constructor(
    private readonly runtime: Runtime,
    readonly key: string,
    private readonly enter: Enter,
  ) {
    this.stepper = new Stepper(runtime);
  }

  async step(llm: Llm, given: StepOptions = {}): Promise<AssistantMessage> {
    const options = checkArguments("step", given);
    if (typeof llm !== "function")
      throw new ThreadkeepError("INVALID_ARGUMENT", "step needs an Llm: a function from a request to an answer.");
    return this.enter(options.signal, (scope) => this.stepper.step(scope, llm, options));
  }

  async prepare(given: StepOptions = {}): Promise<LlmRequest> {
    const options = checkArguments("step", given);
    return this.enter(options.signal, (scope) => this.stepper.prepare(scope, options));
  }

  async record(answer: MessageInput, options?: Abortable): Promise<AssistantMessage> {
    const checked = checkMessage(answer);
    return this.enter(signalOf(options), (scope) => this.stepper.record(scope, checked));
  }

  async recover(error: unknown, options?: Abortable): Promise<LlmRequest> {
    return this.enter(signalOf(options) ?? this.stepper.signal, (scope) => this.stepper.recover(scope, error));
  }

  markDelivered(): void {
    this.stepper.delivered = true;
  }

  async context(given: StepOptions = {}): Promise<SessionContext> {
    const options = checkArguments("step", given);
    return this.enter(options.signal, (scope) => this.stepper.context(scope, options));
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
}
