import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { anthropic, createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI, openai } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { isStepCount, type JSONValue, type LanguageModel, type ToolSet, tool, type UserModelMessage } from "ai";
import { aiSdkLlm, generateTurn, streamTurn } from "threadkeep/ai-sdk";
import { claudeEdits } from "./native.js";
import { type Connection, type Input, LOOKUP, MARK, MAX_STEPS, type Route } from "./route.js";

Reflect.set(globalThis, "AI_SDK_LOG_WARNINGS", false);

interface Setup {
  model: LanguageModel;
  providerOptions?: Record<string, Record<string, JSONValue | undefined>>;
  tools?: ToolSet;
}

const MARKS: Setup["providerOptions"] = {
  anthropic: { cacheControl: MARK },
  bedrock: { cachePoint: { type: "default" } },
  openrouter: { cacheControl: MARK },
};

function messageOf({ text, file, marked }: Input, provider: string): UserModelMessage {
  const data = file?.fileId ? { [provider]: file.fileId } : file?.url ? new URL(file.url) : (file?.data ?? "");
  return {
    role: "user",
    content: [...(file ? [{ type: "file" as const, mediaType: file.mimeType, data }] : []), { type: "text", text }],
    ...(marked && { providerOptions: { [provider]: MARKS?.[provider] ?? {} } }),
  };
}

function route(provider: string, api: Route["api"], setUp: (connection: Connection) => Setup): Route {
  return {
    name: `AI SDK (${provider})`,
    api,
    summariser(connection) {
      const { model, providerOptions } = setUp(connection);
      return aiSdkLlm(model, { providerOptions });
    },
    async turn(connection, { sessions, key, system, lookup }, input) {
      const { tools, ...settings } = setUp(connection);
      const result = await (connection.stream ? streamTurn : generateTurn)(sessions, key, {
        ...settings,
        instructions: system,
        messages: [messageOf(input, provider)],
        tools: {
          lookup: tool({ description: LOOKUP.description, inputSchema: LOOKUP.schema, execute: lookup }),
          ...tools,
        },
        stopWhen: isStepCount(MAX_STEPS),
        maxOutputTokens: connection.maxTokens,
        maxRetries: 0,
        ...(connection.stream && { onError: () => {} }),
      });
      return (await result.turn).text;
    },
  };
}

const thinkingOf = ({ thinking }: Connection) =>
  thinking === undefined
    ? undefined
    : thinking === "adaptive"
      ? { type: thinking }
      : { type: "enabled", budgetTokens: thinking };

const OPENROUTER = { baseURL: "https://openrouter.ai/api/v1", apiKey: "none" };

/** OpenRouter through the providers that know nothing of it. */
export const aiSdkChatRoutes: Route[] = [
  route("OpenRouter, compatible", "openrouter", ({ fetch, name }) => ({
    model: createOpenAICompatible({ ...OPENROUTER, fetch, name: "router", includeUsage: true })(name),
  })),
  route("OpenRouter, OpenAI Chat", "openrouter", ({ fetch, name }) => ({
    model: createOpenAI({ ...OPENROUTER, fetch }).chat(name),
  })),
];

export const aiSdkRoutes: Route[] = [
  route("anthropic", "anthropic", (connection) => {
    const { fetch, name, webSearch, toolParameters } = connection;
    const edits = claudeEdits(connection)?.edits;
    return {
      model: createAnthropic({ fetch, apiKey: "none" })(name),
      providerOptions: {
        anthropic: {
          thinking: thinkingOf(connection),
          contextManagement: edits && { edits },
          disableParallelToolUse: toolParameters,
        },
      },
      tools: webSearch ? { web_search: anthropic.tools.webSearch_20250305() } : undefined,
    };
  }),
  route("openai", "responses", ({ fetch, name, webSearch, imageGeneration, toolParameters, compactAt }) => ({
    model: createOpenAI({ fetch, apiKey: "none" })(name),
    providerOptions: {
      openai: {
        ...(toolParameters && { parallelToolCalls: false }),
        ...(compactAt && { contextManagement: [{ type: "compaction", compactThreshold: compactAt }] }),
      },
    },
    tools: {
      ...(webSearch && { web_search: openai.tools.webSearch() }),
      ...(imageGeneration && { image_generation: openai.tools.imageGeneration() }),
    },
  })),
  route("google", "gemini", ({ fetch, name }) => ({
    model: createGoogleGenerativeAI({ fetch, apiKey: "none" })(name),
  })),
  route("bedrock", "bedrock", (connection) => ({
    model: createAmazonBedrock({ fetch: connection.fetch, apiKey: "none", region: "us-east-1" })(connection.name),
    providerOptions: { bedrock: { reasoningConfig: thinkingOf(connection) } },
  })),
  route("openrouter", "openrouter", ({ fetch, name, thinking }) => ({
    model: createOpenRouter({ fetch, apiKey: "none" })(name),
    providerOptions: thinking ? { openrouter: { reasoning: { max_tokens: thinking } } } : undefined,
  })),
];
