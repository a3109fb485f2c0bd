import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { type Llm, toolCallsOf } from "threadkeep";
import { anthropicLlm } from "threadkeep/anthropic";
import { openaiLlm, openaiResponsesLlm } from "threadkeep/openai";
import { z } from "zod";
import type { Flavour } from "../servers/chat.js";
import {
  chatBlock,
  claudeBlock,
  claudeEdits,
  claudeThinking,
  contentOf,
  hostedTools,
  responsesBlock,
  WEB_SEARCH,
} from "./native.js";
import { type Attachment, type Connection, isImage, LOOKUP, MAX_STEPS, type Route } from "./route.js";

const tools = [{ name: LOOKUP.name, description: LOOKUP.description, parameters: z.toJSONSchema(LOOKUP.schema) }];

/** A plain loop of `turn` and `step`, with one `Llm` for replies and summaries. */
function stepRoute(
  name: string,
  api: Route["api"],
  blockOf: (file: Attachment) => { type: string },
  llmOf: (connection: Connection) => Llm,
): Route {
  return {
    name,
    api,
    summariser: llmOf,
    async turn(connection, { sessions, key, system, lookup }, input) {
      const llm = llmOf(connection);
      const content = contentOf(input, (file) =>
        isImage(file) && file.data && !input.native ? { type: "image", ...file } : blockOf(file),
      );
      const result = await sessions.turn(key, { role: "user", content }, async (session) => {
        for (let steps = 0; steps < MAX_STEPS; steps++) {
          const answer = await session.step(llm, { system, tools });
          if (answer.stopReason !== "toolUse") return;
          for (const { id, name } of toolCallsOf(answer))
            await session.append({
              role: "toolResult",
              toolCallId: id,
              content: name === LOOKUP.name ? lookup() : "No such tool.",
            });
        }
      });
      return result.text;
    },
  };
}

const streaming = ({ stream }: Connection) => (stream ? { onText: () => {} } : {});
const openaiTools = ({ toolParameters }: Connection) =>
  toolParameters && { tool_choice: "auto" as const, parallel_tool_calls: false };

export const openaiClient = ({ fetch }: Connection, baseURL = "https://api.openai.com/v1") =>
  new OpenAI({ fetch, baseURL, apiKey: "none", maxRetries: 0 });

const HOSTS: Record<Flavour, string | undefined> = {
  openai: undefined,
  openrouter: "https://openrouter.ai/api/v1",
  "gemini-chat": "https://generativelanguage.googleapis.com/v1beta/openai",
  deepseek: "https://api.deepseek.com",
  kimi: "https://api.moonshot.ai/v1",
};

export const clientRoutes: Route[] = [
  stepRoute("anthropicLlm", "anthropic", claudeBlock, (connection) => {
    const client = new Anthropic({ fetch: connection.fetch, apiKey: "none", maxRetries: 0 });
    const [beta, thinking] = [claudeEdits(connection), claudeThinking(connection)];
    const params = {
      ...(thinking && { thinking }),
      ...(connection.maxTokens && { max_tokens: connection.maxTokens }),
      ...(connection.webSearch && { tools: [WEB_SEARCH] }),
      ...(connection.toolParameters && { tool_choice: { type: "auto" as const } }),
      ...(beta && { betas: beta.betas, context_management: { edits: beta.edits } }),
    };
    return anthropicLlm(beta ? client.beta : client, { params, ...streaming(connection) });
  }),
  ...(Object.keys(HOSTS) as Flavour[]).map((flavour) =>
    stepRoute(`openaiLlm (${flavour})`, flavour, chatBlock, (connection) => {
      const { thinking } = connection;
      const params = {
        ...openaiTools(connection),
        ...(flavour === "openrouter" && thinking && { reasoning: { max_tokens: thinking } }),
      };
      return openaiLlm(openaiClient(connection, HOSTS[flavour]), { params, ...streaming(connection) });
    }),
  ),
  stepRoute("openaiResponsesLlm", "responses", responsesBlock, (connection) => {
    const [hosted, compact_threshold] = [hostedTools(connection), connection.compactAt];
    const params = {
      ...openaiTools(connection),
      ...(hosted.length > 0 && { tools: hosted }),
      ...(compact_threshold && { context_management: [{ type: "compaction", compact_threshold }] }),
    };
    return openaiResponsesLlm(openaiClient(connection), { params, ...streaming(connection) });
  }),
];
