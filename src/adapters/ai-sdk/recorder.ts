import type { ModelMessage as SdkMessage, ToolResultPart } from "ai";
import {
  type AssistantMessage,
  type LlmRequest,
  type Message,
  type Session,
  type StepOptions,
  toolCallsOf,
} from "../../index.js";
import { messageOf } from "../../shared/error.js";
import { isFinalAnswer } from "../../transcript/message.js";
import { isRunByClient, mayNeedApproval } from "./approvals.js";
import { toAnswer, toResultMessage } from "./from-sdk.js";
import type { Reply, Settings } from "./sdk-types.js";

/** Whether a request has the model go on with an answer that the provider paused. The SDK sees both calls as one. */
export const resumes = ({ messages }: LlmRequest): boolean => messages.at(-1)?.role === "assistant";

/** Writes one turn's answers and results, each once. It remembers a failure, because the SDK swallows those of callbacks. */
export class Recorder {
  /** The answer that is streaming, once the user has seen some of it. */
  unfinished: Reply | undefined;
  /** Marks the results that are stored before the next model call. */
  decisionKey: string | undefined;
  /** The model's final answer is stored. */
  isAnswered = false;
  /** Runs before an answer is stored, with the ids of its calls. */
  beforeCalls: ((ids: string[]) => Promise<void>) | undefined;
  /** Fields for each answer that is stored. */
  marks: object | undefined;
  /** Hears of each answer and result that is stored. */
  onStored: ((message: Message) => void) | undefined;
  private failure: { error: unknown } | undefined;
  private isClosed = false;
  private readonly savedResults = new Set<string>();
  private writes: Promise<void> = Promise.resolve();

  constructor(
    readonly session: Session,
    private readonly settings: Settings,
    private readonly onStep: () => void,
  ) {}

  /** One step of the session. `call` is made again if the request has to shrink, or the answer was paused. */
  async step(call: (request: LlmRequest) => Promise<Reply>, options: StepOptions): Promise<void> {
    // Servers may number their calls afresh in each answer.
    this.savedResults.clear();
    this.unfinished = this.decisionKey = undefined;
    this.isAnswered = false;
    this.onStep();
    const stored = await this.session.step(async (request) => {
      const reply = await call(request);
      this.unfinished = undefined;
      const answer = this.withApprovalMarks({ ...toAnswer(reply), ...this.marks });
      await this.beforeCalls?.(toolCallsOf(answer).map(({ id }) => id));
      return answer;
    }, options);
    this.isAnswered = isFinalAnswer(stored);
    this.onStored?.(stored);
  }

  /** Runs `work` after all earlier work. It never rejects: see `throwIfFailed`. */
  write(work: () => Promise<unknown>): Promise<void> {
    this.writes = this.writes
      .then(async () => {
        if (!this.isClosed) await work();
      })
      .catch((error: unknown) => {
        this.failure ??= { error };
      });
    return this.writes;
  }

  async saveResult(part: ToolResultPart): Promise<void> {
    if (this.savedResults.has(part.toolCallId)) return;
    this.savedResults.add(part.toolCallId);
    const { decisionKey } = this;
    const result = { ...toResultMessage(part), ...(decisionKey && { decisionKey }) };
    await this.session.append(result);
    this.onStored?.(result);
  }

  /** For the results that no tool gave: denials, and calls with bad input. */
  async saveResultsIn(messages: readonly SdkMessage[]): Promise<void> {
    for (const { role, content } of messages) {
      if (role === "tool") for (const part of content) if (part.type === "tool-result") await this.saveResult(part);
    }
  }

  /** Keeps what the user saw of an answer that never ended. The write starts at once, as a stopped turn requires. */
  async saveUnfinished(stopReason: "aborted" | "error", cause: unknown): Promise<void> {
    const reply = this.unfinished;
    this.unfinished = undefined;
    if (!reply?.content.length) return;
    const answer = { ...toAnswer(reply), ...this.marks, stopReason, errorMessage: messageOf(cause) };
    // The turn already fails with `cause`.
    await this.session.record(answer).then(this.onStored, () => {});
  }

  /** Waits for the writes that are due. A tool that outlasts the turn stores nothing. */
  async close(): Promise<void> {
    await this.writes;
    this.isClosed = true;
  }

  throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }

  private withApprovalMarks(answer: AssistantMessage): AssistantMessage {
    for (const call of toolCallsOf(answer)) {
      if (mayNeedApproval(this.settings, call.name)) call.awaitingApproval = true;
      else if (isRunByClient(this.settings, call.name)) call.awaitingApproval ??= false;
    }
    return answer;
  }
}
