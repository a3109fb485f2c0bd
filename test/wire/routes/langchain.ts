import { ChatAnthropic } from "@langchain/anthropic";
import { ChatBedrockConverse } from "@langchain/aws";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, HumanMessage } from "langchain";
import { fromLangchainMessage, langchainLlm, threadkeepMiddleware } from "threadkeep/langchain";
import { lookupTool } from "../../sdk/langchain/driver.js";
import { claudeEdits, claudeThinking, contentOf, hostedTools, WEB_SEARCH } from "./native.js";
import { type Attachment, type Connection, isImage, MAX_STEPS, type Route } from "./route.js";

interface Setup {
  model: BaseChatModel;
  tools?: Record<string, unknown>[];
}

/** LangChain's standard block. */
const blockOf = (file: Attachment) =>
  isImage(file)
    ? { type: "image", ...file }
    : { type: "file", ...file, metadata: { filename: "report", name: "report" } };

function route(provider: string, api: Route["api"], setUp: (connection: Connection) => Setup): Route {
  return {
    name: `LangChain (${provider})`,
    api,
    summariser: (connection) => langchainLlm(setUp(connection).model),
    async turn(connection, { sessions, key, system, lookup }, input) {
      const { model, tools = [] } = setUp(connection);
      const agent = createAgent({
        model,
        systemPrompt: system,
        tools: [lookupTool(lookup), ...tools],
        middleware: [threadkeepMiddleware()],
      });
      const content =
        input.marked && api === "bedrock"
          ? [
              { type: "text", text: input.text },
              { type: "cachePoint", cachePoint: { type: "default" } },
            ]
          : contentOf(input, blockOf);
      const message = new HumanMessage({ content });
      const result = await sessions.turn(key, fromLangchainMessage(message), async (session) => {
        const config = { configurable: { session }, recursionLimit: 4 * MAX_STEPS };
        if (!connection.stream) await agent.invoke({ messages: [message] }, config);
        else
          await (await agent.stream({ messages: [message] }, { ...config, streamMode: "messages" })).pipeTo(
            new WritableStream(),
          );
      });
      return result.text;
    },
  };
}

/** The AWS client takes no `fetch`, but a handler. */
const handlerOver = (send: typeof fetch) => ({
  async handle({ hostname, path, method, body }: { hostname: string; path: string; method: string; body: string }) {
    const response = await send(`https://${hostname}${path}`, { method, body });
    const headers = Object.fromEntries(response.headers);
    return { response: { statusCode: response.status, headers, body: new Uint8Array(await response.arrayBuffer()) } };
  },
});

const openai =
  (useResponsesApi: boolean) =>
  (connection: Connection): Setup => {
    const { fetch, name, toolParameters, compactAt: compact_threshold } = connection;
    const modelKwargs = {
      ...(toolParameters && { parallel_tool_calls: false }),
      ...(compact_threshold && { context_management: [{ type: "compaction", compact_threshold }] }),
    };
    return {
      model: new ChatOpenAI({
        model: name,
        apiKey: "none",
        maxRetries: 0,
        configuration: { fetch },
        useResponsesApi,
        modelKwargs,
      }),
      tools: hostedTools(connection),
    };
  };

export const langchainRoutes: Route[] = [
  route("anthropic", "anthropic", (connection) => {
    const { fetch, name, maxTokens, webSearch } = connection;
    const [beta, thinking] = [claudeEdits(connection), claudeThinking(connection)];
    const model = new ChatAnthropic({
      model: name,
      apiKey: "none",
      maxRetries: 0,
      clientOptions: { fetch },
      maxTokens,
      ...(thinking && { thinking }),
      ...(beta && {
        betas: beta.betas,
        contextManagement: { edits: beta.edits } as ChatAnthropic["contextManagement"],
      }),
    });
    return { model, tools: webSearch ? [WEB_SEARCH] : [] };
  }),
  route("openai", "openai", openai(false)),
  route("responses", "responses", openai(true)),
  route("bedrock", "bedrock", (connection) => {
    const { thinking: budget_tokens } = connection;
    const model = new ChatBedrockConverse({
      model: connection.name,
      region: "us-east-1",
      maxRetries: 0,
      maxTokens: connection.maxTokens,
      credentials: { accessKeyId: "none", secretAccessKey: "none" },
      clientOptions: { requestHandler: handlerOver(connection.fetch), maxAttempts: 1, defaultsMode: "standard" },
      ...(budget_tokens && { additionalModelRequestFields: { thinking: { type: "enabled", budget_tokens } } }),
    });
    return { model };
  }),
];
