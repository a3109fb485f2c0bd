import type { SilentOverflow } from "../../budget/silent-overflow.js";
import type { Frame } from "../../budget/sizer.js";
import { withNeededTools } from "../../context/hygiene/outgoing.js";
import { hygieneRulesFor } from "../../context/hygiene/rules-for.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import { checkMessage, type MessageInput } from "../../transcript/accept-message.js";
import type { MessageEntry } from "../../transcript/entry.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import { type AssistantMessage, blocksOf } from "../../transcript/message.js";
import { systemPromptText } from "../../transcript/system-prompt.js";
import type { Runtime } from "../runtime.js";
import type { SessionContext, StepOptions } from "../session/session.js";
import type { Conversation } from "../state/conversation.js";
import { messageDrafts } from "../state/drafts.js";
import { notAnAnswer, overflowIn } from "./answer-overflow.js";
import { duePruning } from "./prune.js";
import { buildRequest, learnFromAnswer, type Outstanding, rebuildRequest } from "./request-pipeline.js";
import { outgoingOf, type Scope, surveyOf } from "./workbench.js";

/** One session's model calls: the request that is out, and how often it has been refused. */
export class Stepper {
  /** Some of the current answer has reached the user. */
  delivered = false;
  private outstanding: Outstanding | undefined;
  private refusals: string[] = [];
  /** The error with which `record` last turned an answer down, and why it did. */
  private turnedDown: { error: unknown; overflow: SilentOverflow } | undefined;

  constructor(private readonly runtime: Runtime) {}

  /** The signal of the request that is out. */
  get signal(): AbortSignal | undefined {
    return this.outstanding?.bench.signal;
  }

  async step(scope: Scope, llm: Llm, options: StepOptions): Promise<AssistantMessage> {
    this.refusals = [];
    for (let request = await this.prepare(scope, options); ; ) {
      let checked: MessageInput;
      try {
        const answer = await abortable(Promise.resolve(llm(request)), scope.signal);
        // Some clients return a refusal as a message instead of throwing it.
        const returned = answer?.stopReason === "error" && new Error(answer.errorMessage);
        if (returned && this.runtime.refusalIn(returned)) throw returned;
        checked = this.screen(checkMessage(answer));
      } catch (error) {
        request = await this.recover(scope, error);
        continue;
      }
      return this.store(scope, checked);
    }
  }

  async context(scope: Scope, options: StepOptions): Promise<SessionContext> {
    const conversation = await scope.access.current(scope.signal);
    const frame = frameOf(options, conversation);
    const model = this.runtime.models.find(options.model);
    const sent = withNeededTools(frame, conversation.view, hygieneRulesFor(model));
    const size = frame.system === undefined && !frame.tools ? undefined : this.runtime.sizer.frame(sent);
    const bench = { ...scope, runtime: this.runtime, model, frame: size };
    const pruned = duePruning(bench, conversation, frame.tools);
    const messages = outgoingOf(bench, pruned.view).messages();
    return {
      messages,
      tokens: surveyOf(bench, pruned).tokens,
      ...(frame.system !== undefined && { system: frame.system }),
    };
  }

  async prepare(scope: Scope, options: StepOptions): Promise<LlmRequest> {
    const { runtime } = this;
    const conversation = await scope.access.current(scope.signal);
    const frame = frameOf(options, conversation);
    const model = runtime.models.find(options.model);
    conversation.lastModel = model;
    conversation.lastFrame = frame;
    // A host that prepares afresh after each recovery must not lose what the refusal taught.
    const refusal = this.outstanding?.bench.model.id === model.id ? this.outstanding.bench.refusal : undefined;
    const sent = withNeededTools(frame, conversation.view, hygieneRulesFor(model));
    this.outstanding = await buildRequest(
      { ...scope, runtime, model, frame: runtime.sizer.frame(sent), refusal },
      sent,
    );
    this.delivered = false;
    return this.requestOf(this.outstanding);
  }

  private requestOf({ request }: Outstanding): LlmRequest {
    const markDelivered = (): void => {
      this.delivered = true;
    };
    return { ...request, markDelivered };
  }

  async record(scope: Scope, answer: MessageInput): Promise<AssistantMessage> {
    return this.store(scope, this.screen(answer));
  }

  /** Throws unless this is an answer to keep. An overflow is kept only if the user has seen some of it. */
  private screen(answer: MessageInput): MessageInput {
    if (answer.role !== "assistant") {
      throw new ThreadkeepError("INVALID_MESSAGE", `An answer must have the role assistant, not ${answer.role}.`);
    }
    const sent = this.outstanding;
    const overflow = sent && overflowIn({ ...answer, content: blocksOf(answer) } as AssistantMessage, sent);
    if (!overflow) return answer;
    if (this.delivered) {
      learnFromAnswer(sent.bench, sent, overflow);
      return answer;
    }
    this.turnedDown = { error: notAnAnswer(overflow), overflow };
    throw this.turnedDown.error;
  }

  private async store({ access, signal }: Scope, answer: MessageInput): Promise<AssistantMessage> {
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

  async recover(scope: Scope, error: unknown): Promise<LlmRequest> {
    scope.signal?.throwIfAborted();
    const { turnedDown } = this;
    const refusal = turnedDown && turnedDown.error === error ? turnedDown.overflow : this.runtime.refusalIn(error);
    try {
      // Leaving out all thinking either works the first time or never does.
      if (!this.outstanding || !refusal || (refusal.kind === "thinking" && this.refusals.includes("thinking")))
        throw error;
      const attempt = this.refusals.push(refusal.kind);
      this.outstanding = await rebuildRequest(this.outstanding, scope, { error, refusal, attempt });
      // The room that was made serves the next request, but a retry would make the user read the text twice.
      if (this.delivered) throw error;
      return this.requestOf(this.outstanding);
    } catch (failure) {
      this.refusals = [];
      throw failure;
    }
  }
}

function frameOf({ system, tools }: StepOptions, { view }: Conversation): Frame {
  return { system: system ?? systemPromptText(view.branch), tools };
}
