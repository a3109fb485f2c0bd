import type { SessionManager, StepOptions, Target, TurnOptions, TurnResult } from "../../index.js";
import { eitherSignal, onAbort } from "../../shared/abort.js";
import { takePending } from "./approvals.js";
import { checkSettings } from "./check-settings.js";
import { fixedModel } from "./fixed-model.js";
import { Recorder } from "./recorder.js";
import type { Settings } from "./sdk-types.js";
import { inputOf } from "./turn-input.js";
import { usesApproval, wireSettings } from "./wire-settings.js";

/** A turn's options. `model` describes the model to the session, if it is not the manager's own. */
export type AiSdkTurnOptions = TurnOptions & Pick<StepOptions, "model">;

interface Run {
  /** What to call the SDK with. */
  settings: Settings;
  /** Ends the turn, once, and rejects if it or one of its writes failed. */
  end(failure?: { error: unknown }): Promise<TurnResult>;
}

/** Begins the turn of one `generateText` or `streamText` call. */
export async function openRun(
  sessions: SessionManager,
  target: Target,
  given: Settings,
  { model: spec, ...options }: AiSdkTurnOptions,
): Promise<Run> {
  checkSettings(given);
  const input = await inputOf(given, sessions.open(target), options.messageId !== undefined);
  const signal = eitherSignal(given.abortSignal, options.signal);
  // The turn has a signal of its own, so that what was said before an abort can be stored first.
  const release = new AbortController();
  const stopForwarding = onAbort([signal], (reason) => release.abort(reason));
  const turn = await sessions
    .begin(target, input.message, { ...options, signal: release.signal })
    .finally(stopForwarding);
  const base = { ...given, prompt: undefined, messages: [input.prompt], abortSignal: signal };

  if (turn.handled) {
    const model = fixedModel((await turn.end()).text);
    const unused = { prepareStep: undefined, toolChoice: undefined, output: undefined };
    return { settings: { ...base, ...unused, model } as Settings, end: () => turn.end() };
  }

  const recorder = new Recorder(turn.session, usesApproval(given));
  let ending: Promise<TurnResult> | undefined;
  let stopListening = (): void => {};
  const finish = async (failure = recorder.streamError): Promise<TurnResult> => {
    stopListening();
    await recorder.saveUnfinished(signal?.aborted ? "aborted" : "error");
    try {
      signal?.throwIfAborted();
      recorder.throwIfFailed();
      if (failure) throw failure.error;
    } catch (error) {
      if (!signal?.aborted) await turn.end({ failed: true }).catch(() => {});
      // This also keeps a tool that is still running from writing after the turn.
      release.abort(error);
      await turn.end().catch(() => {});
      throw error;
    }
    return turn.end().finally(onAbort([signal], (reason) => release.abort(reason)));
  };
  const end: Run["end"] = (failure) => {
    ending ??= finish(failure);
    return ending;
  };
  stopListening = onAbort([signal], () => void end().catch(() => {}));

  try {
    for (const result of input.results) await recorder.saveResult(result);
    const { approvals } = input.message;
    const messages = approvals ? await takePending(turn.session, approvals) : base.messages;
    return { settings: { ...base, messages, ...wireSettings(given, recorder, spec) } as Settings, end };
  } catch (error) {
    await end({ error });
    throw error;
  }
}
