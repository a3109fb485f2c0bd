import PQueue from "p-queue";
import type { Calibration } from "../budget/calibration.js";
import type { TokenCounter } from "../budget/counter.js";
import type { ModelSpec } from "../budget/model.js";
import { answerCountsIn, type ProviderError } from "../budget/provider-error.js";
import { type SilentOverflow, silentOverflowIn } from "../budget/silent-overflow.js";
import { withSignal } from "../shared/abort.js";
import { ThreadkeepError } from "../shared/error.js";
import { hashOf } from "../shared/hash.js";
import { sumOf } from "../shared/numbers.js";
import type { Llm } from "../transcript/llm.js";
import type { AssistantMessage, ModelMessage } from "../transcript/message.js";
import { chunkGroups, type Group, groupMessages, passage } from "./chunks.js";
import { clipToTokens } from "./clip.js";
import { type Fault, judgeSummary } from "./judge.js";
import { type Prompt, summaryPrompt } from "./prompt.js";

/** What is to be summarised. */
export interface Span {
  messages: ModelMessage[];
  previousSummary?: string;
}

export interface SummaryJob extends Span {
  /** The most that the summary should take, in the counter's tokens. */
  maxTokens: number;
  instructions: string[];
  /** The instructions ask for safeguard mode's headings, so text with none of them is no summary. */
  needsHeadings: boolean;
  /** How often such text is asked for again. */
  headingRetries: number;
  /** In which the messages' times are given. Unset, the host's. */
  timeZone?: string;
  /** What was wrong with the last attempt. Only the final call hears it, so the summaries of the parts are reused. */
  feedback?: string;
  signal?: AbortSignal;
}

/** The model that summarises, and how to call it. */
export interface Summariser {
  llm: Llm;
  model: ModelSpec;
  calibration: Calibration;
  count: TokenCounter;
  refusalIn(error: unknown): ProviderError | undefined;
  /** For each call. */
  timeoutMs: number;
  /** Summaries of chunks, by their prompt. A second attempt pays only for what the first did not finish. */
  finished: Map<string, string>;
}

const PARALLEL_CALLS = 4;
const LEAST_CHUNK_TOKENS = 48;
const FEEDBACK_TOKENS = 25;
/** Room for an answer beyond its asked length, which a reasoning model also thinks in. */
const ANSWER_SLACK_TOKENS = 4096;

/** Summarises any amount of history in calls that fit the summariser's window. It covers all of it, or throws. */
export function summariseInStages(job: SummaryJob, summariser: Summariser): Promise<string> {
  return new StagedSummary(job, summariser).run();
}

class NotRead extends Error {
  constructor(readonly overflow: SilentOverflow) {
    super("The summariser did not read the whole of its prompt.");
  }
}

class StagedSummary {
  private readonly calls = new PQueue({ concurrency: PARALLEL_CALLS });
  private window: number;
  private ratio: number;
  /** The groups of the present stage. A chunk that holds them all makes the final call. */
  private groups: readonly Group[] = [];
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly job: SummaryJob,
    private readonly summariser: Summariser,
  ) {
    this.window = summariser.model.contextWindow;
    // A ratio below 1 may have been learned from the wrapping of short messages, which a summary's prompt has none of.
    this.ratio = Math.max(1, summariser.calibration.whole);
  }

  async run(): Promise<string> {
    const { messages, previousSummary } = this.job;
    const { count } = this.summariser;
    const earlier = previousSummary ? [[passage("earlier summary", previousSummary, count)]] : [];
    let groups = [...earlier, ...groupMessages(messages, count, this.job.timeZone)];
    for (let stage = 0; ; stage++) {
      this.groups = groups;
      const summaries = await this.summariseAll(groups);
      if (summaries.length <= 1) return summaries[0] ?? "";
      // Each is held to under half a chunk, so that every stage at least halves their number.
      const most = Math.floor(this.chunkTokens / 2) - 16;
      groups = summaries.map((text) => [passage("summary of one part", clipToTokens(text, most, count), count)]);
      if (stage > 32) throw new ThreadkeepError("COMPACTION_FAILED", "The summaries of the parts could not be merged.");
    }
  }

  /** In the summariser's tokens. */
  private get answerTokens(): number {
    const wanted = this.job.maxTokens * this.ratio + ANSWER_SLACK_TOKENS;
    return Math.floor(Math.min(wanted, this.window / 4, this.summariser.model.maxOutputTokens ?? Infinity));
  }

  /** In the counter's tokens. */
  private get chunkTokens(): number {
    const { system, user } = this.promptFor([], 1);
    const room = ((this.window - this.answerTokens) * 0.9) / this.ratio;
    return Math.floor(room - this.summariser.count(system + user) - FEEDBACK_TOKENS);
  }

  private promptFor(chunk: readonly Group[], lengthShare: number, fault?: Fault): Prompt {
    const tokens = Math.min(this.job.maxTokens, (this.answerTokens * 0.8) / this.ratio) * lengthShare;
    const { instructions, feedback } = this.job;
    const isFinal = chunk.length > 0 && chunk[0] === this.groups[0] && chunk.at(-1) === this.groups.at(-1);
    const remark = fault ? `The last attempt ${fault}.` : isFinal && feedback;
    return summaryPrompt(chunk.flat(), { tokens, instructions: remark ? [...instructions, remark] : instructions });
  }

  private async summariseAll(groups: readonly Group[], refusal?: unknown): Promise<string[]> {
    if (this.chunkTokens < LEAST_CHUNK_TOKENS) {
      const fault = `The window of ${this.summariser.model.id} has no room for a conversation beside the instructions.`;
      throw refusal ?? new ThreadkeepError("COMPACTION_FAILED", fault);
    }
    const chunks = chunkGroups(groups, this.chunkTokens, this.summariser.count);
    // Calls that are under way finish even after a failure, so that the next attempt can use their work.
    const outcomes = await Promise.allSettled(chunks.map((chunk) => this.summariseChunk(chunk)));
    if (this.failure) throw this.failure.error;
    return outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
  }

  private async summariseChunk(chunk: readonly Group[]): Promise<string[]> {
    const tokens = sumOf(chunk.flat(), (part) => part.tokens);
    try {
      try {
        // While this chunk waited its turn, another may have shown that chunks must be smaller.
        const text = await this.calls.add(async () => (tokens > this.chunkTokens ? undefined : this.ask(chunk)));
        if (text !== undefined) return [text];
      } catch (error) {
        if (!this.shrinkAfter(error, tokens)) throw error;
        return await this.summariseAll(chunk, error);
      }
      return await this.summariseAll(chunk);
    } catch (error) {
      this.failure ??= { error };
      throw error;
    }
  }

  /** Learns from a refusal for size, so that the chunk that was refused no longer fits. */
  private shrinkAfter(error: unknown, tokens: number): boolean {
    const refusal = error instanceof NotRead ? error.overflow : this.summariser.refusalIn(error);
    const { kind, limit } = refusal ?? this.answerRefusalIn(error) ?? {};
    if (kind !== "tokens" && kind !== "bytes") return false;
    if (kind === "tokens" && limit) this.window = Math.min(this.window, limit);
    // Without figures, a refusal cannot tell a small window from a dense tokenizer, so both estimates give way.
    while (this.chunkTokens > tokens * 0.65) {
      this.window = Math.floor(this.window * 0.95);
      this.ratio = Math.min(this.ratio * 1.05, Math.max(this.ratio, 6));
    }
    return true;
  }

  /** An answer that would fill the window is no fault of the input, but here its length is ours to choose. */
  private answerRefusalIn(error: unknown): ProviderError | undefined {
    const { attempted = 0, output = 0, limit = Infinity } = answerCountsIn(error);
    return output >= limit && attempted > output ? { kind: "tokens", limit } : undefined;
  }

  private async ask(chunk: readonly Group[]): Promise<string> {
    const { finished, model } = this.summariser;
    const prompt = this.promptFor(chunk, 1);
    const key = hashOf(`${model.id}\0${prompt.system}\0${prompt.user}`);
    const known = finished.get(key);
    if (known !== undefined) return known;
    const { needsHeadings, headingRetries } = this.job;
    let judged = judgeSummary(await this.call(prompt), needsHeadings);
    for (let retry = 1; judged.fault; retry++) {
      const { fault } = judged;
      const lacksHeadings = fault === "had none of the headings";
      if (retry > (lacksHeadings ? headingRetries : 1))
        throw new ThreadkeepError("COMPACTION_FAILED", `The summary from ${model.id} ${fault}.`);
      // A blank, too, can come of running out of room, in a model that reasons first.
      judged = judgeSummary(await this.call(this.promptFor(chunk, lacksHeadings ? 1 : 0.5, fault)), needsHeadings);
    }
    finished.set(key, judged.text);
    return judged.text;
  }

  private async call({ system, user }: Prompt): Promise<AssistantMessage> {
    if (this.failure) throw this.failure.error;
    const { llm, model, timeoutMs } = this.summariser;
    const messages: ModelMessage[] = [{ role: "user", content: [{ type: "text", text: user }] }];
    const request = { model: model.id, system, messages, maxTokens: this.answerTokens, purpose: "summary" as const };
    const answer = answerOf(await withSignal([this.job.signal], (signal) => llm({ ...request, signal }), timeoutMs));
    // A server that quietly cut the prompt has not read all that the summary would stand for.
    const overflow = silentOverflowIn(answer, {
      window: model.contextWindow,
      counted: this.summariser.count(system + user),
    });
    if (overflow) throw new NotRead(overflow);
    return answer;
  }
}

/** Some clients return an error as a message instead of throwing it. */
export function answerOf(answer: AssistantMessage): AssistantMessage {
  if (answer.stopReason === "error") throw new Error(answer.errorMessage ?? "The model reported an error.");
  return answer;
}
