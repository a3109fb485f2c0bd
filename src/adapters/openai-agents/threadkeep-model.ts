import type { Model, ModelProvider } from "@openai/agents";
import { ThreadkeepError } from "../../index.js";
import { step } from "./model-step.js";
import { streamStep } from "./model-stream.js";
import { RunLink } from "./run-link.js";

const wrappers = new WeakSet<Model>();

/** Within a turn, sends the session's context, stores the answer and retries an overflow. Other calls pass through. */
export function threadkeepModel(model: Model): Model {
  if (typeof model?.getResponse !== "function") {
    throw new ThreadkeepError(
      "INVALID_ARGUMENT",
      "threadkeepModel needs a Model of @openai/agents. For models given by name, use threadkeepProvider.",
    );
  }
  if (wrappers.has(model)) return model;
  const wrapper: Model = {
    supportsPromptModelSelection: model.supportsPromptModelSelection,
    getRetryAdvice: (args) => model.getRetryAdvice?.(args),
    async getResponse(request) {
      const link = RunLink.claim(request);
      return link ? step(model, link, request, (prepared) => model.getResponse(prepared)) : model.getResponse(request);
    },
    async *getStreamedResponse(request) {
      const link = RunLink.claim(request);
      yield* link ? streamStep(model, link, request) : model.getStreamedResponse(request);
    },
  };
  wrappers.add(wrapper);
  return wrapper;
}

/** Wraps every model that agents ask for by name. */
export function threadkeepProvider(provider: ModelProvider): ModelProvider {
  return { getModel: async (name) => threadkeepModel(await provider.getModel(name)) };
}
