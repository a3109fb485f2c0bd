import { splitModelId } from "../../budget/model.js";

/** Who answers a request. Servers that share an API differ in what they demand and in what they refuse. */
export interface Endpoint {
  /** As in the configured id, and so in a stored answer. */
  provider: string | undefined;
  name: string;
  isOpenai: boolean;
  isOpenRouter: boolean;
  isClaude: boolean;
  isGemini: boolean;
  /** Chat Completions servers that do not know `prompt_cache_key` may refuse it. */
  takesCacheKey: boolean;
}

const OPENAI_HOST = /^https:\/\/(?:[\w-]+\.)+(?:openai|azure)\.com(?:[:/]|$)/;

/** `model` is the server's name for the model with this configured `id`. */
export function endpointOf(id: string, model: string = id, baseUrl: string = ""): Endpoint {
  const { provider, name } = splitModelId(id);
  const isOpenai = OPENAI_HOST.test(baseUrl);
  const isOpenRouter = provider === "openrouter" || baseUrl.startsWith("https://openrouter.ai/");
  return {
    provider: id.includes("/") ? provider : undefined,
    name,
    isOpenai,
    isOpenRouter,
    isClaude: /claude/i.test(`${name} ${model}`),
    isGemini: /gemini/i.test(`${name} ${model}`),
    takesCacheKey: isOpenai || isOpenRouter || /^(?:(?:openai|azure)[\w-]*\/(?:gpt-|o)\d|mistral\/)/.test(id),
  };
}
