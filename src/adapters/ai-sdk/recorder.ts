import type { ModelMessage as SdkMessage, ToolResultPart } from "ai";
import { type AssistantMessage, type Session, toolCallsOf } from "../../index.js";
import { messageOf } from "../../shared/error.js";
import { toAnswer, toResultMessage } from "./from-sdk.js";
import type { Reply } from "./sdk-types.js";

/** Writes one turn's answers and results, each once. It remembers a failure, because the SDK swallows those of callbacks. */
export class Recorder {
  /** The answer that is streaming. */
  unfinished: Reply | undefined;
  /** The error that cut the last stream short. */
  streamError: { error: unknown } | undefined;
  readonly awaitingApproval = new Set<string>();
  private failure: { error: unknown } | undefined;
  private held: AssistantMessage | undefined;
  private readonly savedResults = new Set<string>();
  private writes: Promise<void> = Promise.resolve();

  constructor(
    readonly session: Session,
    private readonly usesApproval: boolean,
  ) {}

  /** Servers may number their calls afresh in each answer. */
  startCall(): void {
    this.savedResults.clear();
    this.awaitingApproval.clear();
    this.unfinished = undefined;
    this.streamError = undefined;
  }

  /** Calls that may need approval are held until the SDK has decided, which is still before any tool runs. */
  async saveAnswer(reply: Reply): Promise<void> {
    this.unfinished = undefined;
    const answer = toAnswer(reply);
    if (this.streamError) answer.errorMessage = messageOf(this.streamError.error);
    if (this.usesApproval && answer.stopReason === "toolUse") this.held = answer;
    else await this.session.record(answer);
  }

  /** Runs `work` after the held answer and all earlier work are stored. It never rejects: see `throwIfFailed`. */
  write(work?: () => Promise<unknown>): Promise<void> {
    this.writes = this.writes
      .then(async () => {
        const { held } = this;
        this.held = undefined;
        if (held) {
          for (const call of toolCallsOf(held)) if (this.awaitingApproval.has(call.id)) call.awaitingApproval = true;
          await this.session.record(held);
        }
        await work?.();
      })
      .catch((error: unknown) => {
        this.failure ??= { error };
      });
    return this.writes;
  }

  async saveResult(part: ToolResultPart): Promise<void> {
    if (this.savedResults.has(part.toolCallId)) return;
    this.savedResults.add(part.toolCallId);
    await this.session.append(toResultMessage(part));
  }

  /** For the results that no tool gave: denials, and calls with bad input. */
  async saveResultsIn(messages: readonly SdkMessage[]): Promise<void> {
    for (const { role, content } of messages) {
      if (role === "tool") for (const part of content) if (part.type === "tool-result") await this.saveResult(part);
    }
  }

  /** Keeps what the user saw of an answer that never ended. */
  saveUnfinished(stopReason: "aborted" | "error"): Promise<void> {
    return this.write(async () => {
      const reply = this.unfinished;
      this.unfinished = undefined;
      if (reply?.content.length) await this.session.record({ ...toAnswer(reply), stopReason });
    });
  }

  throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }
}
