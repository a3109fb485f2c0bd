import type { Frame } from "../../budget/sizer.js";
import { makeValid } from "../../context/hygiene.js";
import { messagesOf } from "../../context/view.js";
import { abortable } from "../../shared/abort.js";
import { ThreadkeepError } from "../../shared/error.js";
import { copyJson } from "../../shared/json.js";
import { checkMessage, type MessageInput } from "../../transcript/accept-message.js";
import type { MessageEntry } from "../../transcript/entry.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import type { AssistantMessage } from "../../transcript/message.js";
import { storedSystemPrompt, systemPromptText } from "../../transcript/system-prompt.js";
import type { Runtime } from "../runtime.js";
import { messageDrafts } from "../session/drafts.js";
import type { SessionContext, StepOptions } from "../session/session.js";
import type { Conversation } from "../state/conversation.js";
import { buildRequest, type Outstanding, rebuildRequest } from "./request-pipeline.js";
import { type Scope, surveyOf } from "./workbench.js";

/** One session's model calls: the request that is out, and how often it has been refused. */
export class Stepper {
  /** Some of the current answer has reached the user. */
  delivered = false;
  private outstanding: Outstanding | undefined;
  private refusals: string[] = [];

  constructor(private readonly runtime: Runtime) {}

  /** The signal of the request that is out. */
  get signal(): AbortSignal | undefined {
    return this.outstanding?.bench.signal;
  }

  async step(scope: Scope, llm: Llm, options: StepOptions): Promise<AssistantMessage> {
    this.refusals = [];
    for (let request = await this.prepare(scope, options); ; ) {
      let answer: AssistantMessage;
      try {
        answer = await abortable(Promise.resolve(llm(request)), scope.signal);
        // Some clients return a refusal as a message instead of throwing it.
        const returned = answer?.stopReason === "error" && new Error(answer.errorMessage);
        if (returned && this.runtime.refusalIn(returned)) throw returned;
      } catch (error) {
        request = await this.recover(scope, error);
        continue;
      }
      return this.record(scope, checkMessage(answer));
    }
  }

  async context(scope: Scope, options: StepOptions): Promise<SessionContext> {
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
    this.outstanding = await buildRequest(
      { ...scope, runtime, model, frame: runtime.sizer.frame(frame), refusal },
      frame,
    );
    this.delivered = false;
    return this.outstanding.request;
  }

  async record({ access, signal }: Scope, answer: MessageInput): Promise<AssistantMessage> {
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

  async recover(scope: Scope, error: unknown): Promise<LlmRequest> {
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
