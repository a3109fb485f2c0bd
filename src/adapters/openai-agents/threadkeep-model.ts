import type { Model, ModelProvider } from "@openai/agents";
import { ThreadkeepError } from "../../index.js";
import { nameOf, wrapped } from "./model-name.js";
import { step } from "./model-step.js";
import { streamStep } from "./model-stream.js";
import { RunLink } from "./run-link.js";

/**
 * Within a turn, sends the session's context, stores the answer and retries an overflow. Other calls pass through.
 * `name` is for a model that does not tell its own, so that it can serve a row's `modelOverride`.
 */
export function threadkeepModel(given: Model, options: { name?: string } = {}): Model {
  if (typeof given?.getResponse !== "function") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "threadkeepModel needs a Model of @openai/agents. For models given by name, use threadkeepProvider.",
    );
  }
  if (options.name !== undefined && typeof options.name !== "string")
    throw new ThreadkeepError("INVALID_ARGUMENT", 'The name of a model is a string, such as "qwen3:8b".');
  const name = nameOf(given) ?? options.name;
  const earlier = wrapped.get(given);
  if (earlier && earlier.name === name) return given;
  const model = earlier?.inner ?? given;
  const wrapper: Model = {
    supportsPromptModelSelection: model.supportsPromptModelSelection,
    getRetryAdvice: (args) => model.getRetryAdvice?.(args),
    async getResponse(request) {
      const link = RunLink.claim(request);
      return link
        ? step(wrapper, link, request, (prepared) => model.getResponse(prepared))
        : model.getResponse(request);
    },
    async *getStreamedResponse(request) {
      const link = RunLink.claim(request);
      yield* link ? streamStep(model, wrapper, link, request) : model.getStreamedResponse(request);
    },
  };
  wrapped.set(wrapper, { inner: model, name });
  return wrapper;
}

/** Wraps every model that agents ask for by name. */
export function threadkeepProvider(provider: ModelProvider): ModelProvider {
  return { getModel: async (name) => threadkeepModel(await provider.getModel(name), { name }) };
}
