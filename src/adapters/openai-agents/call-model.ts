import {
  type AgentInputItem,
  type Model,
  type ModelRequest,
  type ModelSettings,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
} from "@openai/agents";
import type { AssistantMessage, LlmRequest, Message } from "../../index.js";
import { isObject } from "../../shared/json.js";
import { sendWithReasoningContent } from "../openai/chat-reasoning.js";
import { type Endpoint, endpointOf } from "../openai/endpoint.js";
import { isCompressed, paramsFor, uncompressed } from "../openai/host-params.js";
import { cacheKeyOf, cacheLifeIn, cacheMarkOf } from "../openai/prompt-cache.js";
import { withUnknownPrompt } from "../openai/read-usage.js";
import { isReasoningModel } from "../openai/reasoning-model.js";
import { requireCompactions } from "../shared/require-compactions.js";
import { toChatInput, withCompletion } from "./chat-model.js";
import { nameOf, wrapped } from "./model-name.js";
import { includeFor, toResponsesInput } from "./responses-model.js";
import { fromResponse, type ModelOutput } from "./to-messages.js";

export interface ModelCall<Output> {
  model: Model;
  /** The SDK's request, whose input is `prepared.messages`, or what a handoff's filter has left of them. */
  request: ModelRequest & { input: AgentInputItem[] };
  prepared: LlmRequest;
  isFiltered?: boolean;
  send(request: ModelRequest): Promise<Output>;
}

interface Called<Output> {
  response: Output;
  answer: AssistantMessage;
  /** The results of tools that the provider ran. */
  following: Message[];
}

const innerOf = (model: Model): Model => wrapped.get(model)?.inner ?? model;

export const isChatModel = (model: Model): boolean => innerOf(model) instanceof OpenAIChatCompletionsModel;

/** One call to a model, in the form that its API demands. */
export async function callModel<Output extends ModelOutput>(call: ModelCall<Output>): Promise<Called<Output>> {
  const { model, request, prepared } = call;
  const isResponses = innerOf(model) instanceof OpenAIResponsesModel;
  requireCompactions(prepared, isResponses ? { openai: ["compaction", "openaiAgentsItem"] } : {});
  const endpoint = endpointOf(prepared.model, nameOf(model));
  const modelSettings = settingsFor(prepared, endpoint, request.modelSettings);
  const suited = { ...call, request: { ...request, modelSettings } };
  const isChat = isChatModel(model);
  const response = await (isChat ? callChat(suited, endpoint) : callOther(suited, endpoint));
  const [read, ...following] = fromResponse(response);
  const answer = isChat ? withCompletion(read, response, modelSettings.providerData?.audio?.format) : read;
  const params = {
    prompt_cache_retention: modelSettings.promptCacheRetention,
    prompt_cache_options: modelSettings.promptCacheOptions,
    ...modelSettings.providerData,
  };
  return {
    response,
    following,
    answer: { ...(isCompressed(params) ? withUnknownPrompt(answer) : answer), ...cacheLifeIn(params) },
  };
}

function settingsFor(prepared: LlmRequest, endpoint: Endpoint, given: ModelSettings): ModelSettings {
  const settings = { ...given, providerData: paramsFor(prepared, endpoint, given.providerData ?? {}) };
  if (endpoint.isClaude && prepared.thinkingDropped) delete settings.reasoning;
  if (prepared.purpose === "reply") return settings;
  const { toolChoice, parallelToolCalls, contextManagement, ...rest } = settings;
  for (const name of ["extra_body", "extraBody"])
    if (isObject(rest.providerData[name]))
      rest.providerData[name] = paramsFor(prepared, endpoint, rest.providerData[name]);
  return prepared.tools?.length ? { ...rest, parallelToolCalls } : rest;
}

function callChat<Output>(call: ModelCall<Output>, endpoint: Endpoint): Promise<Output> {
  const { model, request, prepared, send } = call;
  const { maxTokens, providerData: params = {} } = request.modelSettings;
  // The SDK sends only the older field, which OpenAI's reasoning models refuse.
  const needsNewField = !endpoint.isOpenRouter && isReasoningModel(nameOf(model) ?? endpoint.name);
  const providerData = {
    ...(endpoint.takesCacheKey && cacheKeyOf(prepared)),
    ...(needsNewField && { max_tokens: undefined, max_completion_tokens: maxTokens }),
    ...params,
    ...uncompressed(endpoint, params),
  };
  const mark = cacheMarkOf(prepared, endpoint, params);
  const chat = toChatInput(prepared, call.isFiltered ? request.input : undefined, endpoint, mark);
  return sendWithReasoningContent(innerOf(model), prepared.model, chat, (messages) =>
    send({
      ...request,
      systemInstructions: undefined,
      // The SDK passes such items on as they are.
      input: messages.map((message) => ({ type: "unknown", providerData: message })),
      modelSettings: { ...request.modelSettings, providerData },
    }),
  );
}

function callOther<Output>({ model, request, prepared, send }: ModelCall<Output>, endpoint: Endpoint): Promise<Output> {
  if (!(innerOf(model) instanceof OpenAIResponsesModel)) return send(request);
  const { store = false, reasoning, providerData: params = {} } = request.modelSettings;
  const doesReason =
    Boolean(reasoning ?? params.reasoning) || [nameOf(model) ?? "", prepared.model].some(isReasoningModel);
  const mark = endpoint.isOpenRouter ? cacheMarkOf(prepared, endpoint, params) : undefined;
  const providerData = {
    ...cacheKeyOf(prepared),
    ...params,
    ...uncompressed(endpoint, params),
    ...(mark && { cache_control: mark }),
    ...(doesReason && { include: includeFor(request) }),
  };
  const modelSettings = { ...request.modelSettings, store, preserveRawUsage: true, providerData };
  return send({ ...request, input: toResponsesInput(request.input, nameOf(model) ?? prepared.model), modelSettings });
}
