import { BaseCallbackHandler, callbackHandlerPrefersStreaming } from "@langchain/core/callbacks/base";
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as runs } from "@langchain/core/singletons";
import { eitherSignal } from "../../shared/abort.js";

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

/** Calls `onText` when a model that `work` calls gives out text. It does not turn streaming on. */
export async function watchingForText<T>(onText: () => void, work: () => Promise<T>): Promise<T> {
  // The handler of `wrapModelCall` takes no callbacks, but reads them from this object, which is this step's alone.
  const config: RunnableConfig = runs.getRunnableConfig() ?? {};
  const { callbacks } = config;
  const isStreamed = (Array.isArray(callbacks) ? callbacks : callbacks?.handlers)?.some((handler) =>
    callbackHandlerPrefersStreaming(handler as BaseCallbackHandler),
  );
  const watcher = BaseCallbackHandler.fromMethods({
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
  try {
    return await work();
  } finally {
    config.callbacks = callbacks;
  }
}
