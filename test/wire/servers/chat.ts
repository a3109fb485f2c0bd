import { z } from "zod";
import { type Answer, type Api, mediaAt, type Part, presentIn, promptOf, Refusal, rule, sumOf } from "./api.js";
import {
  cacheControl,
  checkCallSignatures,
  checkClaude,
  checkPairs,
  geminiToolName,
  lifeOf,
  markEnd,
  toolName,
} from "./rules.js";

export type Flavour = "openai" | "openrouter" | "gemini-chat" | "deepseek" | "kimi";

const part = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), cache_control: cacheControl, ...shape });
const contentPart = z.discriminatedUnion("type", [
  part("text", { text: z.string() }),
  part("image_url", { image_url: z.object({ url: z.string() }) }),
  part("input_audio", { input_audio: z.object({ data: z.base64(), format: z.enum(["wav", "mp3"]) }) }),
  part("file", {
    file: z.union([z.object({ file_data: z.string(), filename: z.string() }), z.object({ file_id: z.string() })]),
  }),
]);
const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: z.union([z.string(), z.array(contentPart).min(1)]).nullish(),
  cache_control: cacheControl,
  tool_call_id: z.string().optional(),
  reasoning_content: z.string().nullish(),
  reasoning_details: z
    .array(z.object({ type: z.string(), text: z.string().optional(), signature: z.string().nullish() }))
    .optional(),
  tool_calls: z
    .array(
      z.object({
        id: z.string().min(1).max(64),
        type: z.literal("function"),
        function: z.object({ name: z.string(), arguments: z.string() }),
        extra_content: z.object({ google: z.object({ thought_signature: z.string() }) }).optional(),
      }),
    )
    .min(1)
    .optional(),
});
const schema = z.looseObject({
  model: z.string(),
  messages: z.array(message).min(1),
  tools: z
    .array(z.object({ function: z.looseObject({ name: toolName }), cache_control: cacheControl }))
    .min(1)
    .optional(),
  stream: z.boolean().optional(),
  stream_options: z.object({ include_usage: z.boolean().optional() }).nullish(),
  max_tokens: z.int().min(1).nullish(),
  max_completion_tokens: z.int().min(1).nullish(),
  reasoning: z.object({ max_tokens: z.int().optional(), enabled: z.boolean().optional() }).optional(),
  cache_control: cacheControl,
});

function mediaIn(one: Exclude<z.infer<typeof contentPart>, { type: "text" }>): Part["media"] {
  if (one.type === "image_url") return mediaAt(one.image_url.url);
  if (one.type === "input_audio") return { mimeType: `audio/${one.input_audio.format}`, data: one.input_audio.data };
  return "file_id" in one.file ? { url: one.file.file_id } : mediaAt(one.file.file_data);
}

function partsOf(given: z.infer<typeof message>, flavour: Flavour, at: number): Part[] {
  const role = given.role === "developer" ? "system" : given.role;
  const { content, tool_calls: calls = [], reasoning_content: reasoning } = given;
  rule(content != null || calls.length > 0, `messages[${at}].content: expected a string, got null`);
  for (const call of calls) (flavour === "gemini-chat" ? geminiToolName : toolName).parse(call.function.name);
  if (calls.length > 0 && (flavour === "deepseek" || flavour === "kimi"))
    rule(
      reasoning != null,
      `thinking is enabled but reasoning_content is missing in assistant tool call message at index ${at}`,
    );
  const list: z.infer<typeof contentPart>[] =
    typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
  const parts: Part[] = [
    ...(role === "tool" ? [{ role, kind: "result" as const, id: given.tool_call_id, text: "" }] : []),
    ...(given.reasoning_details ?? []).map(
      ({ text = "", signature }): Part => ({ role, kind: "thinking", text, signature: signature ?? undefined }),
    ),
    ...list.flatMap((one): Part[] => {
      const mark = lifeOf(one.cache_control);
      if (one.type === "text") return one.text ? [{ role, kind: "text", text: one.text, mark }] : [];
      rule(role === "user" || flavour === "openrouter", `messages[${at}]: only a user's message may have ${one.type}`);
      return [{ role, kind: "media", text: "", media: mediaIn(one), mark }];
    }),
    ...calls.map(
      ({ id, function: call, extra_content }): Part => ({
        role,
        kind: "call",
        id,
        text: call.name + call.arguments,
        signature: extra_content?.google.thought_signature,
      }),
    ),
  ];
  markEnd(parts, lifeOf(given.cache_control));
  return parts;
}

function reasoningOf({ thought }: Answer, flavour: Flavour): object {
  if (!thought || flavour === "gemini-chat") return {};
  const { text, signature } = thought;
  if (flavour !== "openrouter") return { reasoning_content: text };
  return {
    reasoning: text,
    reasoning_details: [{ type: "reasoning.text", text, signature, format: "anthropic-claude-v1", index: 0 }],
  };
}

function usageOf({ passes }: Answer, flavour: Flavour): object {
  const sum = sumOf(passes);
  return {
    prompt_tokens: promptOf(sum),
    completion_tokens: sum.output,
    total_tokens: promptOf(sum) + sum.output,
    prompt_tokens_details: {
      cached_tokens: sum.cacheRead,
      ...(flavour === "openrouter" && { cache_write_tokens: sum.cacheWrite }),
    },
    ...(flavour === "deepseek" && { prompt_cache_hit_tokens: sum.cacheRead, prompt_cache_miss_tokens: sum.input }),
  };
}

export const openaiError = ({ message, fields: { status = 400, code } }: Refusal) => ({
  body: {
    error: {
      message,
      type: status >= 500 ? "server_error" : status === 429 ? "requests" : "invalid_request_error",
      param: null,
      code: code ?? null,
    },
  },
});

export const chat = (flavour: Flavour): Api => ({
  accept(given) {
    const body = schema.parse(given);
    const parts: Part[] = [
      ...(body.tools ?? []).map(
        (tool): Part => ({
          role: "system",
          kind: "tool",
          text: JSON.stringify(tool.function),
          mark: lifeOf(tool.cache_control),
        }),
      ),
      ...body.messages.flatMap((one, at) => partsOf(one, flavour, at)),
    ];
    const maxTokens = body.max_completion_tokens ?? body.max_tokens ?? undefined;
    const toolParameters = presentIn(body, "tools", "tool_choice", "parallel_tool_calls");
    const reasons = body.reasoning !== undefined && body.reasoning.enabled !== false;
    markEnd(parts, lifeOf(body.cache_control));
    checkPairs(parts);
    rule(
      body.tools || toolParameters.length === 0,
      `'${toolParameters[0]}' is only allowed when 'tools' are specified.`,
    );
    rule(
      body.stream || !body.stream_options,
      "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
    );
    if (flavour === "openrouter") checkClaude(parts, maxTokens, reasons ? body.reasoning?.max_tokens : undefined);
    else rule(!parts.some(({ mark }) => mark), "Unknown parameter: 'cache_control'.");
    if (flavour === "gemini-chat") checkCallSignatures(parts);
    const thinks = flavour === "openrouter" ? reasons : flavour !== "openai";
    return {
      prompt: { model: body.model, parts, stream: body.stream, maxTokens, thinks, toolParameters },
      respond(answer) {
        const calls = answer.calls.map(({ id, name, input }, index) => ({
          index,
          id: `call_${id}`,
          type: "function",
          function: { name, arguments: JSON.stringify(input) },
          ...(flavour === "gemini-chat" &&
            index === 0 && { extra_content: { google: { thought_signature: answer.thought?.signature } } }),
        }));
        const head = { id: `chatcmpl-${answer.id}`, created: 1, model: body.model };
        const finish_reason = answer.cut ? "length" : calls.length > 0 ? "tool_calls" : "stop";
        const [reasoning, usage] = [reasoningOf(answer, flavour), usageOf(answer, flavour)];
        const message = {
          role: "assistant",
          content: answer.text || null,
          ...reasoning,
          ...(calls.length > 0 && { tool_calls: calls }),
        };
        const deltas = [
          { role: "assistant", content: "", ...reasoning },
          { content: answer.text },
          ...calls.map((call) => ({ tool_calls: [call] })),
        ];
        const chunks = [
          ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
          { choices: [{ index: 0, delta: {}, finish_reason }] },
          ...(body.stream_options?.include_usage || flavour === "openrouter" ? [{ choices: [], usage }] : []),
        ];
        return {
          whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
          events: [
            ...chunks.map((chunk) => ({ data: { ...head, object: "chat.completion.chunk", ...chunk } })),
            { data: "[DONE]" },
          ],
        };
      },
    };
  },
  error(refusal) {
    const { status = 400 } = refusal.fields;
    if (flavour !== "openrouter" || status === 401) return openaiError(refusal);
    const raw = JSON.stringify({ type: "error", error: { message: refusal.message } });
    return {
      body: {
        error: { message: "Provider returned error", code: status, metadata: { raw, provider_name: "Anthropic" } },
      },
    };
  },
  tooLong: (tokens, limit) =>
    new Refusal(
      `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
      { code: "context_length_exceeded" },
    ),
  badSignature: () =>
    new Refusal(
      flavour === "openrouter"
        ? "messages.1.content.0: Invalid `signature` in `thinking` block"
        : "Corrupted thought signature.",
    ),
});
