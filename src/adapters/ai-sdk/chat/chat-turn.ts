import { generateId, isToolUIPart, type UIMessage, type UIMessageStreamOptions } from "ai";
import type { Message, Session, SessionManager, Target } from "../../../index.js";
import { eitherSignal } from "../../../shared/abort.js";
import { hasCode } from "../../../shared/error.js";
import { awaitsDecision } from "../decisions.js";
import type { Recorder } from "../recorder.js";
import { type AiSdkTurnOptions, runTurn } from "../run-turn.js";
import type { Settings } from "../sdk-types.js";
import { type WatchedStream, watchStream } from "../watch-stream.js";
import { recordOf } from "./answer.js";
import type { Outlet } from "./outlet.js";
import type { Plan } from "./plan.js";
import { nothingWaits, Refusal, refusalOf } from "./refusal.js";
import { replayOf } from "./replay.js";
import { load, readerOf, recentAnswer } from "./to-ui-messages.js";

export interface ChatJob {
  sessions: SessionManager;
  target: Target;
  plan: Plan;
  settings: Settings;
  options: Pick<AiSdkTurnOptions, "model">;
  messageMetadata: UIMessageStreamOptions<UIMessage>["messageMetadata"];
  outlet: Outlet;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  report(error: unknown): unknown;
}

/** One request's turn, from its plan to the last chunk. */
export class ChatTurn {
  private session: Session | undefined;
  /** The answer before this turn adds to it. */
  private base: UIMessage = { id: generateId(), role: "assistant", parts: [] };
  private stored: Message[] = [];
  private isUnsaved = false;
  private stream: WatchedStream | undefined;
  private saving: Promise<void> = Promise.resolve();

  constructor(private readonly job: ChatJob) {}

  /** Resolves once there is a stream to respond with, and rejects with what came before that. */
  start(): Promise<void> {
    const { sessions, target } = this.job;
    return new Promise((begun, refuse) => {
      const whole = this.run(begun).then(begun, (error: unknown) => (this.stream ? this.fail(error) : refuse(error)));
      readerOf(sessions.open(target)).keepHostAlive(whole);
    });
  }

  private async run(begun: () => void): Promise<void> {
    const { sessions, target, plan, settings, options, outlet, signal } = this.job;
    const { message } = plan;
    const call = (wired: Settings): Promise<void> => {
      this.stream = watchStream(wired);
      begun();
      return this.pump(this.stream);
    };
    const input = { ...settings, prompt: undefined, messages: message && [message] } as Settings;
    const turnOptions = { ...options, ...plan.options, signal };
    try {
      await runTurn(sessions, target, input, turnOptions, call, (recorder) => this.begin(recorder));
    } catch (error) {
      // Another request came between the plan and the turn.
      throw !this.stream && message?.role === "tool" && hasCode(error, "INVALID_ARGUMENT") ? nothingWaits() : error;
    }
    if (!this.stream) await this.repeatAnswer();
    outlet.close();
  }

  /** Takes up the stored answer, if this turn goes on with one. */
  private async begin(recorder: Recorder): Promise<boolean> {
    const { plan, settings } = this.job;
    const { session } = recorder;
    const isAfresh = plan.options.replace !== undefined && !plan.message;
    const answer = isAfresh ? undefined : await recentAnswer(session, plan.continues?.had.id);
    if (plan.continues && !answer) return false;
    // A message that comes again must not make the requests in its answer lapse.
    if (answer && !plan.continues && awaitsDecision(await session.status(), settings)) return false;
    if (answer && !plan.continues && !(await this.storedAnswer(session))) return false;
    if (answer) {
      let at = 0;
      const parts = answer.shown.parts.map((part) => (isToolUIPart(part) && plan.continues?.decided.get(at++)) || part);
      this.base = { ...answer.shown, parts };
      this.stored = answer.messages;
    }
    this.session = session;
    recorder.marks = { ui: { id: this.base.id } };
    const onStored: typeof recorder.onStored = (message) => {
      this.stored.push(message);
      this.isUnsaved = true;
    };
    recorder.onStored = onStored;
    return true;
  }

  private async pump({ result, ended }: WatchedStream): Promise<void> {
    const { outlet, plan, messageMetadata } = this.job;
    if (this.base.parts.length > 0) outlet.replay(replayOf(this.base, plan.continues?.had.parts ?? []));
    outlet.begin(this.base.id);
    const chunks = result.toUIMessageStream({ sendSources: true, messageMetadata });
    const sent = chunks.pipeTo(new WritableStream({ write: (chunk) => outlet.write(chunk) }));
    await Promise.allSettled([ended, sent]);
    await ended;
    await sent.catch(this.job.report);
    await this.save(async () => this.session);
  }

  /** A turn that failed or was stopped has ended by now, so its record is written after it. */
  private async fail(error: unknown): Promise<void> {
    const { sessions, target, outlet, signal, settings } = this.job;
    await this.save(async () => {
      // The stop may have been for an erasure or a reset. Having read, the session does not write to another one.
      const session = sessions.open(target);
      return (await readerOf(session).find([this.base.id])).size > 0 ? session : undefined;
    });
    const wasStopped = hasCode(error, "TURN_ABORTED") || eitherSignal(signal, settings.abortSignal)?.aborted;
    outlet.close(wasStopped ? { type: "abort" } : { type: "error", errorText: refusalOf(error).message });
    if (!wasStopped) await Promise.allSettled([(async () => this.stream?.report(error))()]);
  }

  /** Without its record an answer still loads, from what the model is sent. */
  private save(open: () => Promise<Session | undefined>): Promise<void> {
    const write = async (): Promise<void> => {
      if (!this.isUnsaved) return;
      const record = recordOf(await this.job.outlet.answer(this.base), this.stored);
      await (await open())?.append(record);
      this.isUnsaved = false;
    };
    this.saving = this.saving.then(write).catch((error: unknown) => {
      const isExpected = hasCode(error, "SESSION_LOST") || hasCode(error, "MANAGER_CLOSED");
      if (!isExpected && error !== this.session?.signal?.reason) this.job.report(error);
    });
    return this.saving;
  }

  /** For a request that was dealt with before. */
  private async repeatAnswer(): Promise<void> {
    const { sessions, target, plan, outlet } = this.job;
    const answer = await this.storedAnswer(sessions.open(target));
    if (answer === undefined) throw new Refusal(409, "The chat has gone on since that message. Load it again.");
    if (answer) outlet.replay(replayOf(answer, plan.continues?.had.parts ?? []));
  }

  /** The answer to this request, `null` if it has none, or `undefined` if the chat does not end with the request. */
  private async storedAnswer(session: Session): Promise<UIMessage | null | undefined> {
    const { questionId, continues } = this.job.plan;
    if (continues) return (await recentAnswer(session, continues.had.id))?.shown;
    const [last, earlier] = (await load(session, 2)).map(({ shown }) => shown).reverse();
    if (last?.role === "user") return last.id === questionId ? null : undefined;
    return earlier?.id === questionId ? last : undefined;
  }
}
