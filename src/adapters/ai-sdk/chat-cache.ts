// The providers for Chat Completions have no option that puts `cache_control` on every kind of message.
import type { LlmRequest } from "../../index.js";
import type { JsonObject } from "../../shared/json.js";
import { endpointOf } from "../openai/endpoint.js";
import { cacheMarkOf } from "../openai/prompt-cache.js";
import { addMarks } from "../openai/to-chat-messages.js";
import { dialectOf } from "./dialect.js";
import type { Model } from "./sdk-types.js";

/** What the OpenAI and OpenAI-compatible providers keep on a model. One that is wrapped in middleware hides it. */
interface ChatConfig {
  url?(target: { path: string; modelId: string }): string;
  fetch?: typeof fetch;
}

/** For Claude on OpenRouter through such a provider, a copy of the model that marks each body as it leaves. */
export function markingModel(model: Model, request: LlmRequest): Model | undefined {
  const { config, modelId } = model as Model & { config?: ChatConfig };
  if (dialectOf(model) !== "chat" || !config?.url) return undefined;
  const endpoint = endpointOf(request.model, modelId, config.url({ path: "/chat/completions", modelId }));
  const mark = endpoint.isOpenRouter && cacheMarkOf(request, endpoint, {});
  if (!mark) return undefined;
  const marking: typeof fetch = (url, init) => {
    const { cache_control: _oneTooMany, ...body } = JSON.parse(String(init?.body)) as JsonObject;
    const messages = (body.messages as JsonObject[]).map(inParts);
    addMarks(messages, mark);
    return (config.fetch ?? fetch)(url, { ...init, body: JSON.stringify({ ...body, messages }) });
  };
  return Object.create(model, { config: { value: { ...config, fetch: marking } } });
}

/** Only a part takes a mark. Every input has parts, so that it keeps its form when the marks move on. */
function inParts({ cache_control: _own, ...message }: JsonObject): JsonObject {
  const { role, content } = message;
  if (role === "assistant" || !content || typeof content !== "string") return message;
  return { ...message, content: [{ type: "text", text: content }] };
}
