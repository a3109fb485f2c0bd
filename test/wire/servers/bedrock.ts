import { z } from "zod";
import { claudeStopOf } from "./anthropic.js";
import { type Api, type Part, promptOf, Refusal, rule, sumOf } from "./api.js";
import { checkClaude, checkPairs, jsonObject, lifeOf, notBlank, toolName } from "./rules.js";

const source = z.strictObject({ bytes: z.base64() });
const plain = {
  text: notBlank,
  image: z.strictObject({ format: z.enum(["png", "jpeg", "gif", "webp"]), source }),
  document: z.object({
    format: z.enum(["pdf", "csv", "doc", "docx", "xls", "xlsx", "html", "txt", "md"]),
    name: z.string().regex(/^[a-zA-Z0-9 ()[\]-]{1,200}$/),
    source,
  }),
};
const block = z
  .strictObject({
    ...plain,
    json: z.unknown(),
    toolSpec: z.looseObject({ name: toolName }),
    toolUse: z.object({ toolUseId: toolName, name: toolName, input: jsonObject }),
    toolResult: z.object({
      toolUseId: toolName,
      content: z.array(z.strictObject({ ...plain, json: z.unknown() }).partial()).min(1),
    }),
    reasoningContent: z.union([
      z.strictObject({ reasoningText: z.object({ text: z.string(), signature: z.string().min(1) }) }),
      z.strictObject({ redactedContent: z.base64() }),
    ]),
    cachePoint: z.strictObject({ type: z.literal("default"), ttl: z.enum(["5m", "1h"]).optional() }),
  })
  .partial()
  .refine((one) => Object.keys(one).length === 1, "A block has exactly one member");
type Block = z.infer<typeof block>;
const schema = z.looseObject({
  system: z.array(block).optional(),
  messages: z.array(z.strictObject({ role: z.enum(["user", "assistant"]), content: z.array(block).min(1) })).min(1),
  toolConfig: z.object({ tools: z.array(block).min(1) }).optional(),
  inferenceConfig: z.object({ maxTokens: z.int().min(1).optional() }).optional(),
  additionalModelRequestFields: z
    .object({ thinking: z.object({ type: z.string(), budget_tokens: z.int().optional() }).optional() })
    .optional(),
});

function partsOf(blocks: Block[], role: Part["role"]): Part[] {
  const parts: Part[] = [];
  for (const {
    text,
    json,
    image,
    document,
    toolSpec,
    toolUse,
    toolResult,
    reasoningContent: thought,
    cachePoint,
  } of blocks) {
    const file = image ?? document;
    if (cachePoint) {
      const last = parts.at(-1);
      rule(last && !last.mark, "There is nothing available to cache. Please remove the invalid cache point.");
      last.mark = lifeOf(cachePoint);
    } else if (file) {
      rule(role !== "assistant", "Images and documents are allowed only in user turns.");
      rule(
        !document || role === "tool" || blocks.some((one) => one.text),
        "A text block must be included when using documents.",
      );
      parts.push({
        role,
        kind: "media",
        text: "",
        id: document?.name,
        media: { mimeType: `${image ? "image" : "application"}/${file.format}`, data: file.source.bytes },
      });
    } else if (toolSpec) parts.push({ role, kind: "tool", text: JSON.stringify(toolSpec) });
    else if (toolUse)
      parts.push({ role, kind: "call", id: toolUse.toolUseId, text: toolUse.name + JSON.stringify(toolUse.input) });
    else if (toolResult)
      parts.push(...partsOf(toolResult.content, "tool"), {
        role: "tool",
        kind: "result",
        id: toolResult.toolUseId,
        text: "",
      });
    else if (!thought) parts.push({ role, kind: "text", text: text ?? JSON.stringify(json) });
    else
      parts.push({
        role,
        kind: "thinking",
        ...("reasoningText" in thought ? thought.reasoningText : { text: "", signature: thought.redactedContent }),
      });
  }
  return parts;
}

const EXCEPTIONS: Record<number, string> = {
  401: "UnrecognizedClientException",
  429: "ThrottlingException",
  500: "InternalServerException",
  503: "ServiceUnavailableException",
};

export const bedrock: Api = {
  accept(given, { url }) {
    const { system = [], messages, toolConfig, inferenceConfig, additionalModelRequestFields } = schema.parse(given);
    const parts = [
      ...partsOf(toolConfig?.tools ?? [], "system"),
      ...partsOf(system, "system"),
      ...messages.flatMap(({ role, content }) => partsOf(content, role)),
    ];
    const [maxTokens, thinking] = [inferenceConfig?.maxTokens, additionalModelRequestFields?.thinking];
    checkPairs(parts);
    checkClaude(parts, maxTokens, thinking?.budget_tokens);
    rule(
      messages[0].role === "user" && messages.at(-1)?.role === "user",
      "A conversation must start and end with a user message.",
    );
    rule(
      toolConfig || !parts.some(({ kind }) => kind === "call"),
      "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
    );
    const names = parts.flatMap(({ media, id }) => (media && id) || []);
    rule(new Set(names).size === names.length, "Messages can't contain duplicate document names.");
    rule(names.length <= 5 && parts.filter(({ media }) => media).length <= 20, "too many images and documents");
    const model = /model\/(.+)\/converse$/.exec(decodeURIComponent(url))?.[1];
    rule(model, `Nothing is served at ${url}`);
    const thinks = ["enabled", "adaptive"].includes(thinking?.type ?? "");
    return {
      prompt: { model, parts, maxTokens, thinks, toolParameters: toolConfig ? ["toolConfig"] : [] },
      respond(answer) {
        const { thought, text, calls, passes } = answer;
        const content = [
          thought && {
            reasoningContent: thought.redacted
              ? { redactedContent: thought.signature }
              : { reasoningText: { text: thought.text, signature: thought.signature } },
          },
          text && { text },
          ...calls.map(({ id, ...call }) => ({ toolUse: { toolUseId: `tooluse_${id}`, ...call } })),
        ].filter(Boolean);
        const sum = sumOf(passes);
        const usage = {
          inputTokens: sum.input,
          outputTokens: sum.output,
          cacheReadInputTokens: sum.cacheRead,
          cacheWriteInputTokens: sum.cacheWrite,
          totalTokens: promptOf(sum) + sum.output,
        };
        return {
          whole: {
            output: { message: { role: "assistant", content } },
            stopReason: claudeStopOf(answer),
            usage,
            metrics: { latencyMs: 1 },
          },
        };
      },
    };
  },
  error: ({ message, fields: { status = 400 } }) => ({
    body: { message },
    headers: { "x-amzn-errortype": EXCEPTIONS[status] ?? "ValidationException" },
  }),
  tooLong: () => new Refusal("Input is too long for requested model."),
  badSignature: () =>
    new Refusal(
      "The model returned the following errors: messages.1.content.0: Invalid `signature` in `thinking` block",
    ),
};
