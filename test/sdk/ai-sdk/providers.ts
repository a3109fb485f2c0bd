import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createBedrockAnthropic } from "@ai-sdk/amazon-bedrock/anthropic";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { createGateway, type LanguageModel } from "ai";
import type { LlmRequest } from "threadkeep";
import { type AiSdkLlmOptions, aiSdkLlm } from "threadkeep/ai-sdk";
import { finish, text } from "./stage.js";

type Client = { apiKey: string; baseURL: string; fetch: typeof fetch };

export const claude = (content: object[] = [text("Ok.")], rest = {}) => ({
  ...{ type: "message", id: "m", content, stop_reason: "end_turn", usage: { input_tokens: 900, output_tokens: 2 } },
  ...rest,
});
export const chat = (message = {}, usage = {}) => ({
  id: "c",
  choices: [{ index: 0, message: { role: "assistant", content: "Ok.", ...message }, finish_reason: "stop" }],
  usage: { prompt_tokens: 900, completion_tokens: 2, total_tokens: 902, ...usage },
});
export const said = {
  type: "message",
  id: "msg_1",
  role: "assistant",
  content: [{ type: "output_text", text: "Ok.", annotations: [] }],
};
export const response = (output: object[] = [said]) => ({
  id: "r",
  output,
  usage: { input_tokens: 900, output_tokens: 2 },
});
export const converse = (content: object[] = [{ text: "Ok." }]) => ({
  output: { message: { role: "assistant", content } },
  stopReason: "end_turn",
  usage: { inputTokens: 900, outputTokens: 2, totalTokens: 902 },
});
export const gemini = (parts: object[] = [{ text: "Ok." }], usage = {}) => ({
  candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
  usageMetadata: { promptTokenCount: 900, candidatesTokenCount: 2, ...usage },
});

const CLAUDE_ON_BEDROCK = "us.anthropic.claude-sonnet-4-5-20250929-v1:0";
const PROVIDERS = {
  anthropic: [(client, name = "claude-sonnet-4-5") => createAnthropic(client)(name), claude()],
  bedrock: [(client, name = CLAUDE_ON_BEDROCK) => createAmazonBedrock({ ...client, region: "x" })(name), converse()],
  invoke: [(client, name = CLAUDE_ON_BEDROCK) => createBedrockAnthropic({ ...client, region: "x" })(name), claude()],
  responses: [(client, name = "gpt-5") => createOpenAI(client)(name), response()],
  chat: [(client, name = "gpt-5") => createOpenAI(client).chat(name), chat()],
  compatible: [(client, name = "qwen") => createOpenAICompatible({ ...client, name: "acme" })(name), chat()],
  google: [(client, name = "gemini-3-pro-preview") => createGoogleGenerativeAI(client)(name), gemini()],
  openrouter: [(client, name = "anthropic/claude-sonnet-4.5") => createOpenRouter(client)(name), chat()],
  gateway: [
    (client, name = "anthropic/claude-sonnet-4.5") => createGateway(client)(name),
    { content: [text("Ok.")], ...finish },
  ],
} satisfies Record<string, [(client: Client, name?: string) => LanguageModel, object]>;

export type Provider = keyof typeof PROVIDERS;

/** A real provider over a `fetch` that gives `replies` in order, and then a plain answer. */
export function served(provider: Provider, replies: object[] = [], name?: string) {
  const [create, plain] = PROVIDERS[provider];
  const bodies: string[] = [];
  const model = create(
    {
      apiKey: "unused",
      baseURL: "https://provider.invalid",
      fetch: async (_, init) => {
        bodies.push(String(init?.body));
        const reply = replies.shift() ?? plain;
        return reply instanceof Response ? reply : Response.json(reply);
      },
    },
    name,
  );
  const ask = (request: Partial<LlmRequest>, options: AiSdkLlmOptions = {}) =>
    aiSdkLlm(
      model,
      options,
    )({
      model: "test/agent",
      messages: [{ role: "user", content: "Go." }],
      purpose: "reply",
      signal: new AbortController().signal,
      ...request,
    });
  const sent = () => bodies.at(-1) ?? "";
  return { model, ask, sent, bodies, body: () => JSON.parse(sent()) };
}
