import { streamText, type ToolSet } from "ai";
import type { Settings } from "./sdk-types.js";

type StreamSettings = Parameters<typeof streamText<ToolSet>>[0];

export interface WatchedStream {
  result: ReturnType<typeof streamText<ToolSet>>;
  /** Settles at the end of the stream, whether or not anyone else reads it, and rejects with what ended it early. */
  ended: Promise<void>;
  /** Gives `onError` a failure that it has not heard of. An abort is none. */
  report(error: unknown): unknown;
}

/** Calls `streamText`, which tells only its callbacks of a failure. */
export function watchStream(given: Settings): WatchedStream {
  const settings = given as unknown as StreamSettings;
  // The default is the SDK's own.
  const { abortSignal, onError = ({ error }: { error: unknown }): void => console.error(error) } = settings;
  let reported: { error: unknown } | undefined;
  let failure: { error: unknown } | undefined;
  const result = streamText({
    ...settings,
    onError(event: { error: unknown }) {
      failure = reported = event;
      return onError(event);
    },
    onLanguageModelCallStart(event: never) {
      // The SDK has gone on, by one of its own retries.
      failure = undefined;
      return (settings.onLanguageModelCallStart ?? settings.experimental_onLanguageModelCallStart)?.(event);
    },
    onAbort(event: { reason?: unknown }) {
      failure = reported = { error: event.reason ?? abortSignal?.reason };
      return settings.onAbort?.(event as never);
    },
  } as StreamSettings);
  const onBroken = (error: unknown): void => {
    failure = { error };
  };
  const ended = Promise.resolve(result.consumeStream({ onError: onBroken })).then(() => {
    if (failure) throw failure.error;
  });
  const report = (error: unknown): unknown =>
    error === reported?.error || error === abortSignal?.reason ? undefined : onError({ error });
  return { result, ended, report };
}
