import type { Model } from "@openai/agents";

/** The name of the model that is called. The SDK's Responses model tells it, and its Chat Completions model does not. */
export const nameOf = (model: Model): unknown => Reflect.get(model, "_model");
