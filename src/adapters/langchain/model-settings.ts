import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import { AsyncLocalStorageProviderSingleton as runs } from "@langchain/core/singletons";
import type { AssistantMessage, LlmRequest, Tool } from "../../index.js";
import { isObject, type JsonObject } from "../../shared/json.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { requireCompactions } from "../shared/require-compactions.js";
import { fromAnswer } from "./from-langchain-message.js";
import { anthropicWire } from "./wire/anthropic.js";
import { bedrockWire } from "./wire/bedrock.js";
import { chatWire } from "./wire/chat.js";
import { responsesWire } from "./wire/responses.js";
import { callMethod, copyWith, type Exchange, type Wire } from "./wire/wire.js";

const WIRES = [anthropicWire, bedrockWire, chatWire, responsesWire];
/** The ways in which LangChain has a provider answer. */
const ENTRANCES = ["_generate", "_streamResponseChunks", "_streamChatModelEvents"];
const LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict"];
/** Where a binding keeps its model, and ChatOpenAI its two APIs. */
const INNER_MODELS = ["bound", "completions", "responses"];

interface PreparedModel<Model> {
  model: Model;
  /** That model's answer as it is stored. */
  toStored(answer: AIMessage): AssistantMessage;
}

/**
 * The model with the request's demands applied. LangChain has no call option for them, and the model is shared by
 * concurrent runs, so they are set on a copy.
 */
export async function modelFor<Model extends object>(model: Model, request: LlmRequest): Promise<PreparedModel<Model>> {
  const exchange: Exchange = { request, repairs: new Map() };
  const copy = await adjusted(model as JsonObject, exchange);
  if (!exchange.isWired) requireCompactions(request);
  return {
    model: copy as Model,
    toStored(answer) {
      const { repairs, cacheLife } = exchange;
      const repair = repairs.get(answer.id) ?? repairs.get(answer.response_metadata.model_provider);
      const stored = fromAnswer(repair?.(answer) ?? answer);
      return cacheLife === undefined ? stored : { ...stored, cacheLife };
    },
  };
}

async function adjusted(model: JsonObject, exchange: Exchange): Promise<JsonObject> {
  if ("_getModelInstance" in model) {
    // A model that was given by name is a stand-in, which builds the real one. Its cache is keyed by the run's
    // settings as JSON, which a session has no form in.
    const standIn = copyWith(model, { _modelInstanceCache: new Map(), _getCacheKey: () => "" });
    return adjusted((await callMethod(standIn, "_getModelInstance", runs.getRunnableConfig())) as JsonObject, exchange);
  }
  const wire = WIRES.find(({ serves }) => serves(model));
  if (wire) return wired(model, wire, exchange);
  const changes = demandsOn(model, exchange.request);
  for (const field of INNER_MODELS) {
    const inner = model[field];
    const copy = isObject(inner) ? await adjusted(inner, exchange) : inner;
    if (copy !== inner) changes[field] = copy;
  }
  if (Object.keys(changes).length === 0) return model;
  // ChatOpenAI rebuilds itself from `fields` when tools are bound.
  if (isObject(model.fields)) changes.fields = { ...model.fields, ...changes };
  return copyWith(model, changes);
}

function wired(model: JsonObject, wire: Wire, exchange: Exchange): JsonObject {
  exchange.isWired = true;
  // One entrance may call another, and the messages are to be shaped once.
  const sender = copyWith(model, wire.transport(model, exchange));
  const entrances = ENTRANCES.map((name) => [
    name,
    (messages: BaseMessage[], ...rest: unknown[]): unknown => {
      // Only now is it known which of its two APIs ChatOpenAI has chosen.
      requireCompactions(exchange.request, wire.compactions);
      return callMethod(sender, name, wire.shape(messages, model), ...rest);
    },
  ]);
  return copyWith(model, Object.fromEntries(entrances));
}

/** For any other provider, by the names that its fields usually have. */
function demandsOn(model: JsonObject, { maxTokens, thinkingDropped }: LlmRequest): JsonObject {
  const changes: JsonObject = {};
  for (const field of LIMIT_FIELDS) {
    const own = Number(model[field]);
    if (maxTokens && field in model && !(own > 0 && own <= maxTokens)) changes[field] = maxTokens;
  }
  if (thinkingDropped && isObject(model.thinking) && model.thinking.type === "enabled")
    changes.thinking = { type: "disabled" };
  return changes;
}

/** OpenAI's form of a tool, which the `bindTools` of other providers takes too. */
export function toToolDefinition({ name, description, parameters = NO_PARAMETERS }: Tool): JsonObject {
  return { type: "function", function: { name, description, parameters } };
}
