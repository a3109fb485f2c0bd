import { BaseCallbackHandler, callbackHandlerPrefersStreaming } from "@langchain/core/callbacks/base";
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as runs } from "@langchain/core/singletons";
import type { SilenceOptions } from "../../index.js";
import { eitherSignal } from "../../shared/abort.js";
import { withoutSilence } from "./silent-stream.js";

/** A model that is called inside a run inherits its callbacks, and so streams to the user. In `work` it does not. */
export function outsideRun<T>(work: () => Promise<T>): Promise<T> {
  return runs.getInstance().run(undefined, work);
}

/** Gives a function that takes work back into the present run from `outsideRun`. */
export function wayBackIntoRun(): <T>(work: () => Promise<T>) => Promise<T> {
  const store: unknown = runs.getInstance().getStore();
  return (work) => runs.getInstance().run(store, work);
}

/** Makes the model or tool of the graph's present step stop with `signal` too. Handlers take it from this object. */
export function stopStepWith(signal: AbortSignal | undefined): void {
  const config: RunnableConfig = runs.getRunnableConfig() ?? {};
  config.signal = eitherSignal(config.signal, signal);
}

interface ModelWatch {
  onStart(): void;
  onText(): void;
  silence: SilenceOptions | undefined;
}

/** Watches a model that `work` calls, and keeps the silent token out of the run's streams. It does not turn streaming on. */
export async function watchingModel<T>({ onStart, onText, silence }: ModelWatch, work: () => Promise<T>): Promise<T> {
  // The handler of `wrapModelCall` takes no callbacks, but reads them from this object, which is this step's alone.
  const config: RunnableConfig = runs.getRunnableConfig() ?? {};
  const { callbacks } = config;
  const isStreamed = (Array.isArray(callbacks) ? callbacks : callbacks?.handlers)?.some((handler) =>
    callbackHandlerPrefersStreaming(handler as BaseCallbackHandler),
  );
  const watcher = BaseCallbackHandler.fromMethods({
    handleChatModelStart: onStart,
    handleLLMNewToken(token: string): void {
      if (token) onText();
    },
    handleChatModelStreamEvent(event): void {
      if (event.event === "content-block-delta" && event.delta.type === "text-delta" && event.delta.text) onText();
    },
    // A model that cannot stream sends its whole answer down the stream at the end.
    handleLLMEnd({ generations }): void {
      if (isStreamed && generations[0]?.[0]?.text) onText();
    },
  });
  watcher.awaitHandlers = true;
  config.callbacks = mergeConfigs({ callbacks }, { callbacks: [watcher] }).callbacks;
  const manager = config.callbacks;
  if (manager && !Array.isArray(manager)) {
    const streams = manager.handlers.filter(
      (handler) => callbackHandlerPrefersStreaming(handler) || "lc_prefer_chat_model_stream_events" in handler,
    );
    const filtered = new Map(streams.map((handler) => [handler, withoutSilence(handler, silence)]));
    manager.handlers = manager.handlers.map((handler) => filtered.get(handler) ?? handler);
    manager.inheritableHandlers = manager.inheritableHandlers.map((handler) => filtered.get(handler) ?? handler);
  }
  try {
    return await work();
  } finally {
    config.callbacks = callbacks;
  }
}
