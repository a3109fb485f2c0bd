import { ChatAnthropic } from "@langchain/anthropic";
import { ChatBedrockConverse } from "@langchain/aws";
import { createAgent } from "langchain";
import { createSessionManager, type LlmRequest, memoryStorage, type TurnInput } from "threadkeep";
import { threadkeepMiddleware } from "threadkeep/langchain";
import { onTestFinished } from "vitest";
import { countBytes } from "../support/driver.js";
import { chatModel, lookupTool } from "./driver.js";

// biome-ignore lint/suspicious/noExplicitAny: bodies of four APIs, which the tests only read
export type Json = any;

const BASE_URL = "http://127.0.0.1:1";

/** A `fetch` that gives the replies in order, and then the last again. */
function stub(replies: Json[], toEvents: (reply: Json) => Json[]) {
  const sent: Json[] = [];
  const fetch = async (_url: unknown, init?: RequestInit) => {
    const body = JSON.parse(String(init?.body));
    const reply = { id: `r${sent.length}`, ...(replies[sent.length] ?? replies.at(-1)) };
    sent.push(body);
    if (!body.stream) return Response.json(reply);
    const events = toEvents(reply).map((e) => `${e.type ? `event: ${e.type}\n` : ""}data: ${JSON.stringify(e)}\n\n`);
    return new Response(events.join(""), { headers: { "content-type": "text/event-stream" } });
  };
  return { sent, fetch };
}

export const text = (words: string) => ({ type: "text", text: words });

function claudeBlock(block: Json): Json[] {
  if (block.type === "text") return [text(""), { type: "text_delta", text: block.text }];
  if (block.type === "thinking")
    return [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking: block.thinking },
      { type: "signature_delta", signature: block.signature },
    ];
  if (block.type === "compaction")
    return [
      { type: "compaction", content: null },
      { ...block, type: "compaction_delta" },
    ];
  if (!block.input) return [block];
  return [
    { ...block, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
  ];
}

export function claude(replies: Json[] = [{}], fields = {}) {
  const usual = { role: "assistant", content: [text("Done.")], stop_reason: "end_turn" };
  const { sent, fetch } = stub(
    replies.map((reply) => ({ ...usual, usage: { input_tokens: 90, output_tokens: 5 }, ...reply })),
    ({ id, content, stop_reason, usage, context_management }) => [
      { type: "message_start", message: { id, role: "assistant", content: [], usage: { input_tokens: 1 } } },
      ...content.flatMap((block: Json, index: number) => {
        const [content_block, ...deltas] = claudeBlock(block);
        return [
          { type: "content_block_start", index, content_block },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ];
      }),
      { type: "message_delta", delta: { stop_reason }, usage, context_management },
      { type: "message_stop" },
    ],
  );
  const clientOptions = { fetch, baseURL: BASE_URL };
  const model = new ChatAnthropic({
    model: "claude-sonnet-4-5",
    apiKey: "none",
    maxRetries: 0,
    clientOptions,
    ...fields,
  });
  return { sent, model, id: "anthropic/claude-sonnet-4-5" };
}

export function bedrock(replies: Json[][] = [[{ text: "Done." }]], fields = {}) {
  const sent: Json[] = [];
  const handle = async ({ body }: { body: string | Uint8Array }) => {
    const content = replies[sent.length] ?? replies.at(-1);
    sent.push(JSON.parse(Buffer.from(body).toString()));
    const reply = { output: { message: { role: "assistant", content } }, stopReason: "end_turn" };
    return { response: { statusCode: 200, headers: {}, body: Buffer.from(JSON.stringify(reply)) } };
  };
  const model = new ChatBedrockConverse({
    model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    region: "us-east-1",
    credentials: { accessKeyId: "none", secretAccessKey: "none" },
    clientOptions: { requestHandler: { handle } as never, defaultsMode: "standard" },
    ...fields,
  });
  return { sent, model, id: `amazon-bedrock/${model.model}` };
}

/** A reply is the message's deltas. The last has the whole of any list, for a reply that is not streamed. */
export function chat(name: string, replies: Json[] = [{}], fields = {}) {
  const usage = { prompt_tokens: 90, completion_tokens: 5, total_tokens: 95 };
  const { sent, fetch } = stub(
    replies.map(({ deltas, ...given }) => {
      const message = { role: "assistant", content: "Done.", ...given };
      return { model: name, usage, deltas, choices: [{ index: 0, message, finish_reason: "stop" }] };
    }),
    ({ id, deltas = [], choices: [{ message }] }) => [
      ...deltas.map((delta: Json) => ({ id, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] })),
      { id, choices: [{ index: 0, delta: { ...message, ...(deltas[0] && { reasoning_details: [] }) } }] },
      { id, model: name, usage, choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
    ],
  );
  const model = chatModel(BASE_URL, name, { configuration: { baseURL: BASE_URL, fetch }, ...fields });
  return { sent, model, id: `hosted/${name}` };
}

export const SAID = {
  type: "message",
  id: "msg_1",
  role: "assistant",
  content: [{ type: "output_text", text: "Done.", annotations: [] }],
};

export function responses(replies: Json[][] = [[SAID]], name = "gpt-5") {
  const usage = { input_tokens: 90, output_tokens: 5, total_tokens: 95 };
  const { sent, fetch } = stub(
    replies.map((output) => ({ object: "response", status: "completed", output, usage })),
    (response) => [
      { type: "response.created", response: { ...response, output: [] } },
      ...response.output.flatMap((item: Json, output_index: number) => [
        { type: "response.output_item.added", output_index, item: { ...item, encrypted_content: undefined } },
        ...(item === SAID
          ? [{ type: "response.output_text.delta", output_index, content_index: 0, delta: "Done." }]
          : []),
        { type: "response.output_item.done", output_index, item },
      ]),
      { type: "response.completed", response },
    ],
  );
  const model = chatModel(BASE_URL, name, { useResponsesApi: true, configuration: { baseURL: BASE_URL, fetch } });
  return { sent, model, id: `openai/${name}`, api: "openai-responses" };
}

export const MODES = ["invoke", "stream", "events"];

export function agentOn({ model, id, api }: Json, mode = "invoke", more: Json[] = []) {
  const sessions = createSessionManager({
    storage: memoryStorage(),
    model: { id, api, contextWindow: 200_000 },
    llm: "offline",
    tokenCounter: (words: string) => Math.ceil(countBytes(words) / 4),
  });
  onTestFinished(() => sessions.close());
  const middleware = [threadkeepMiddleware(), ...more];
  const agent = createAgent({ model, systemPrompt: "Help.", tools: [lookupTool(() => "Found.")], middleware });
  const say = (input: TurnInput = "Hi") =>
    sessions.turn("chat", input, async (session) => {
      const [state, config] = [{ messages: [] }, { configurable: { session } }];
      if (mode === "invoke") await agent.invoke(state, config);
      else if (mode === "events") await (await agent.streamEvents(state, { ...config, version: "v3" })).output;
      else for await (const _ of await agent.stream(state, { ...config, streamMode: "messages" }));
    });
  const session = sessions.open("chat");
  const answers = async (): Promise<Json[]> =>
    (await session.history()).flatMap((entry) => (entry.message?.role === "assistant" ? entry.message : []));
  return { say, session, answers };
}

export const requestOf = (fields: Partial<LlmRequest> = {}): LlmRequest => ({
  model: "any/model",
  purpose: "reply",
  signal: new AbortController().signal,
  messages: [{ role: "user", content: "Hi" }],
  ...fields,
});
