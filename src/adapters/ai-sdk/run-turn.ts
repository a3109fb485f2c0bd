import type { Session, SessionManager, StepOptions, Target, TurnOptions, TurnResult } from "../../index.js";
import { eitherSignal, onAbort } from "../../shared/abort.js";
import { forgetIfReused, forgetRequests } from "./approvals.js";
import { checkSettings } from "./check-settings.js";
import { answersWhatWaits, applyDecision, awaitsDecision, earlierOutcome, nothingWaitsFor } from "./decisions.js";
import { fixedModel } from "./fixed-model.js";
import { Recorder } from "./recorder.js";
import type { Settings } from "./sdk-types.js";
import { type Input, inputOf } from "./turn-input.js";
import { wireSettings } from "./wire-settings.js";

/** A turn's options. `model` describes the model to the session, if it is not the manager's own. */
export type AiSdkTurnOptions = TurnOptions & Pick<StepOptions, "model">;

/** Calls the SDK, and settles when its loop has ended. */
type CallSdk = (settings: Settings) => Promise<void>;

export interface Ended {
  turn: TurnResult;
  /** Set if no model was needed: the settings from which the SDK makes a result all the same. */
  withoutModel?: Settings;
}

/** One `generateText` or `streamText` call as a turn. */
export async function runTurn(
  sessions: SessionManager,
  target: Target,
  settings: Settings,
  { model: spec, ...options }: AiSdkTurnOptions,
  callSdk: CallSdk,
  /** Runs first once the turn has its key, and says whether to go on. */
  begin?: (recorder: Recorder) => Promise<boolean>,
): Promise<Ended> {
  checkSettings(settings);
  const input = await inputOf(settings, options);
  const { decision } = input;
  const given = eitherSignal(settings.abortSignal, options.signal);
  const stop = new AbortController();
  let running: Recorder | undefined;
  let wasCalled = false;
  // While the SDK winds up after the final answer, an abort has come too late.
  const obeyAbort = (): void => {
    if (given?.aborted && !running?.isAnswered) stop.abort(given.reason);
  };

  async function run(session: Session): Promise<void> {
    const recorder = new Recorder(session, settings, obeyAbort);
    if (begin && !(await begin(recorder))) return;
    const messages = await resume(input, settings, recorder, (options.source ?? "user") !== "user");
    if (!messages) return;
    session.signal?.throwIfAborted();
    wasCalled = true;
    running = recorder;
    const wired = { ...settings, ...wireSettings(settings, recorder, spec), prompt: undefined, messages };
    await recordCall(recorder, () => callSdk({ ...wired, abortSignal: session.signal } as Settings));
    running = undefined;
  }

  const stopListening = onAbort([given], obeyAbort);
  const turnOptions = { ...options, signal: stop.signal, ...(decision && { messageId: undefined }) };
  let turn = await sessions.turn(target, input.message, run, turnOptions).finally(stopListening);
  if (wasCalled) return { turn };

  // A turn that failed would cast doubt on the calls that do wait, so a decision is refused only after it.
  if (decision) {
    const earlier = await earlierOutcome(sessions.open(target), decision);
    if (!earlier) throw nothingWaitsFor(decision);
    turn = { ...turn, kind: "duplicate", text: earlier.text ?? "", deliver: false };
  }
  // Hosts pass the SDK's text on unchecked, so an answer that was given before stays out of it.
  const model = fixedModel(turn.kind === "command" ? turn.text : "");
  const unused = { prompt: undefined, prepareStep: undefined, toolChoice: undefined, output: undefined };
  const messages = [input.prompt];
  return { turn, withoutModel: { ...settings, ...unused, abortSignal: undefined, model, messages } as Settings };
}

/** The messages to call the SDK with, or `undefined` if the model has nothing to do. */
async function resume(
  { message, prompt, decision }: Input,
  settings: Settings,
  recorder: Recorder,
  isBackground: boolean,
): Promise<Settings["messages"]> {
  const { session } = recorder;
  const status = await session.status();
  const earlier = decision && (await earlierOutcome(session, decision));
  if (earlier?.text !== undefined) return undefined;
  // A decision that was carried out, but whose turn failed before the answer, only goes on.
  const fresh = earlier ? undefined : decision;
  if (fresh ? !answersWhatWaits(fresh, status) : !message && awaitsDecision(status, settings)) return undefined;
  // A background turn leaves the calls waiting.
  if (isBackground && message) recorder.beforeCalls = forgetIfReused.bind(undefined, session, status);
  else await forgetRequests(session, status);
  return fresh ? applyDecision(fresh, status, recorder) : [prompt];
}

/** Stores what was streamed if `call` is stopped or fails. Once the final answer is stored, a failure is not the turn's. */
async function recordCall(recorder: Recorder, call: () => Promise<void>): Promise<void> {
  const stopListening = onAbort([recorder.session.signal], (reason) => void recorder.saveUnfinished("aborted", reason));
  try {
    await call();
  } catch (error) {
    await recorder.saveUnfinished("error", error);
    if (!recorder.isAnswered) throw error;
  } finally {
    stopListening();
    await recorder.close();
  }
  recorder.throwIfFailed();
}
