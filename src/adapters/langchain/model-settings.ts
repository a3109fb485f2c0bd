import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type { LlmRequest, Tool } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";

const LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict"];
/** Where a binding keeps its model, and ChatOpenAI its two APIs. */
const INNER_MODELS = ["bound", "completions", "responses"];

type Demands = Pick<LlmRequest, "maxTokens" | "thinkingDropped">;

/**
 * The model with the request's demands applied. LangChain has no call option for them, and the model is shared by
 * concurrent runs, so they are set on a copy.
 */
export async function modelFor<Model extends object>(model: Model, demands: Demands): Promise<Model> {
  if (!demands.maxTokens && !demands.thinkingDropped) return model;
  // A model that was given by name is a stand-in, which builds the real one.
  const build: unknown = Reflect.get(model, "_getModelInstance");
  const config: unknown = AsyncLocalStorageProviderSingleton.getRunnableConfig();
  return adjusted(typeof build === "function" ? await build.call(model, config) : model, demands) as Model;
}

function adjusted(model: JsonObject, demands: Demands): JsonObject {
  const { maxTokens, thinkingDropped } = demands;
  const changes: JsonObject = {};
  for (const field of LIMIT_FIELDS) {
    const own = Number(model[field]);
    if (maxTokens && field in model && !(own > 0 && own <= maxTokens)) changes[field] = maxTokens;
  }
  if (thinkingDropped && isObject(model.thinking) && model.thinking.type === "enabled")
    changes.thinking = { type: "disabled" };
  for (const field of INNER_MODELS) {
    const inner = model[field];
    const copy = isObject(inner) ? adjusted(inner, demands) : inner;
    if (copy !== inner) changes[field] = copy;
  }
  if (Object.keys(changes).length === 0) return model;
  // ChatOpenAI rebuilds itself from `fields` when tools are bound.
  if (isObject(model.fields)) changes.fields = { ...model.fields, ...changes, maxCompletionTokens: changes.maxTokens };
  return Object.assign(Object.create(Object.getPrototypeOf(model)), model, changes);
}

/** OpenAI's form of a tool, which the `bindTools` of other providers takes too. */
export function toToolDefinition({ name, description, parameters = NO_PARAMETERS }: Tool): JsonObject {
  return { type: "function", function: { name, description, parameters } };
}
