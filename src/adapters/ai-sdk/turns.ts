import { generateText, type OutputInterface, streamText, type ToolSet } from "ai";
import type { SessionManager, Target, TurnResult } from "../../index.js";
import { abortable } from "../../shared/abort.js";
import { type AiSdkTurnOptions, openRun } from "./open-run.js";
import type { Settings } from "./sdk-types.js";

type Context = Record<string, unknown>;
type StreamSettings = Parameters<typeof streamText<ToolSet>>[0];

/** `generateText` as one turn of a conversation. `prompt` or `messages` holds only the new message. */
export async function generateTurn<
  Tools extends ToolSet,
  Runtime extends Context = Context,
  Output extends OutputInterface = OutputInterface<string, string>,
>(
  sessions: SessionManager,
  target: Target,
  settings: Parameters<typeof generateText<Tools, Runtime, Output>>[0],
  options: AiSdkTurnOptions = {},
): Promise<Awaited<ReturnType<typeof generateText<Tools, Runtime, Output>>> & { turn: TurnResult }> {
  const run = await openRun(sessions, target, settings as unknown as Settings, options);
  try {
    const running = generateText<Tools, Runtime, Output>(run.settings as unknown as typeof settings);
    const result = await abortable(running, run.settings.abortSignal);
    return Object.assign(result, { turn: await run.end() });
  } catch (error) {
    await run.end({ error });
    throw error;
  }
}

/**
 * `streamText` as one turn of a conversation. It resolves when the turn has begun, and runs to the end whether or not
 * anyone reads the stream. `turn` settles when the turn has ended; a failure also goes to `onError`.
 */
export async function streamTurn<
  Tools extends ToolSet,
  Runtime extends Context = Context,
  Output extends OutputInterface = OutputInterface<string, string, never>,
>(
  sessions: SessionManager,
  target: Target,
  settings: Parameters<typeof streamText<Tools, Runtime, Output>>[0],
  options: AiSdkTurnOptions = {},
): Promise<ReturnType<typeof streamText<Tools, Runtime, Output>> & { turn: Promise<TurnResult> }> {
  const run = await openRun(sessions, target, settings as unknown as Settings, options);
  const wired = run.settings as unknown as StreamSettings;
  // The default is the SDK's own.
  const { onError = ({ error }: { error: unknown }): void => console.error(error) } = wired;
  let reported: { error: unknown } | undefined;
  let failure: { error: unknown } | undefined;
  try {
    const result = streamText<Tools, Runtime, Output>({
      ...wired,
      onError(event: { error: unknown }) {
        failure = reported = event;
        return onError(event);
      },
      onLanguageModelCallStart(event: never) {
        // The SDK has gone on, by one of its own retries.
        failure = undefined;
        return (wired.onLanguageModelCallStart ?? wired.experimental_onLanguageModelCallStart)?.(event);
      },
      onAbort(event: { reason?: unknown }) {
        failure = { error: event.reason };
        reported = failure;
        return wired.onAbort?.(event as never);
      },
    } as unknown as typeof settings);
    const onBroken = (error: unknown): void => {
      failure = { error };
    };
    const turn = Promise.resolve(result.consumeStream({ onError: onBroken })).then(() => run.end(failure));
    turn.catch((error: unknown) => (error === reported?.error ? undefined : onError({ error }))).catch(() => {});
    return Object.assign(result, { turn });
  } catch (error) {
    await run.end({ error });
    throw error;
  }
}
