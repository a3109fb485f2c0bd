import { z } from "zod";
import { type Api, type Part, presentIn, promptOf, Refusal, rule, sumOf } from "./api.js";
import { checkCallSignatures, geminiToolName, jsonObject } from "./rules.js";

const call = {
  id: z
    .string()
    .regex(/^[\w-]{1,64}$/)
    .optional(),
  name: geminiToolName,
};
const part = z.strictObject({
  text: z.string().optional(),
  thought: z.boolean().optional(),
  thoughtSignature: z.string().optional(),
  inlineData: z.object({ mimeType: z.string(), data: z.base64() }).optional(),
  fileData: z.object({ mimeType: z.string().optional(), fileUri: z.string() }).optional(),
  functionCall: z.object({ ...call, args: jsonObject }).optional(),
  functionResponse: z.object({ ...call, response: jsonObject }).optional(),
});
const schema = z.looseObject({
  systemInstruction: z.object({ parts: z.array(part) }).optional(),
  contents: z.array(z.strictObject({ role: z.enum(["user", "model"]), parts: z.array(part).min(1) })).min(1),
  tools: z.array(jsonObject).optional(),
  generationConfig: z.object({ maxOutputTokens: z.int().min(1).optional() }).optional(),
});

function partOf(one: z.infer<typeof part>, role: Part["role"]): Part {
  const {
    text,
    inlineData,
    fileData,
    functionCall: called,
    functionResponse: result,
    thoughtSignature: signature,
  } = one;
  if (called) return { role, kind: "call", id: called.id, text: called.name + JSON.stringify(called.args), signature };
  if (result) return { role: "tool", kind: "result", id: result.id, text: JSON.stringify(result.response) };
  if (inlineData || fileData) return { role, kind: "media", text: "", media: inlineData ?? { url: fileData?.fileUri } };
  rule(text !== undefined, "required oneof field 'data' must have one initialized field");
  return { role, kind: one.thought ? "thinking" : "text", text, signature };
}

const STATUSES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
  503: "UNAVAILABLE",
};

export const gemini: Api = {
  accept(given, { url }) {
    const body = schema.parse(given);
    const { contents } = body;
    const countIn = (at: number, field: "functionCall" | "functionResponse") =>
      contents[at]?.parts.filter((one) => one[field]).length ?? 0;
    rule(
      contents[0].role === "user" && contents.at(-1)?.role === "user",
      "Requests must begin and end with a user turn.",
    );
    for (const [at, { role }] of contents.entries()) {
      rule(
        role === "user" || contents[at - 1].role === "user",
        "Please ensure that a model turn comes immediately after a user turn or after a function response turn.",
      );
      rule(
        countIn(at - 1, "functionCall") === countIn(at, "functionResponse"),
        "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
      );
    }
    rule(body.tools || !body.toolConfig, "Function calling config is set without function_declarations.");
    const parts: Part[] = [
      ...(body.tools ?? []).map((tool): Part => ({ role: "system", kind: "tool", text: JSON.stringify(tool) })),
      ...(body.systemInstruction?.parts ?? []).map((one) => partOf(one, "system")),
      ...contents.flatMap(({ role, parts }) => parts.map((one) => partOf(one, role === "model" ? "assistant" : role))),
    ];
    checkCallSignatures(parts);
    const model = /models\/([^:]+):generateContent/.exec(url)?.[1];
    rule(model, `Nothing is served at ${url}`);
    return {
      prompt: {
        model,
        parts,
        maxTokens: body.generationConfig?.maxOutputTokens,
        thinks: true,
        toolParameters: presentIn(body, "tools", "toolConfig"),
      },
      respond({ text, calls, thought, cut, passes }) {
        const thoughtSignature = thought?.signature;
        const said = [
          ...(text ? [{ text, ...(calls.length === 0 && { thoughtSignature }) }] : []),
          ...calls.map(({ id, name, input }, at) => ({
            functionCall: { id: `call_${id}`, name, args: input },
            ...(at === 0 && { thoughtSignature }),
          })),
        ];
        const sum = sumOf(passes);
        // Thoughts are billed as output, but counted apart from it.
        const usageMetadata = {
          promptTokenCount: promptOf(sum),
          cachedContentTokenCount: sum.cacheRead,
          candidatesTokenCount: sum.output - 5,
          thoughtsTokenCount: 5,
          totalTokenCount: promptOf(sum) + sum.output,
        };
        const candidate = {
          index: 0,
          content: { role: "model", parts: said },
          finishReason: cut ? "MAX_TOKENS" : "STOP",
        };
        return { whole: { candidates: [candidate], usageMetadata, modelVersion: model } };
      },
    };
  },
  error: ({ message, fields: { status = 400 } }) => ({
    body: { error: { code: status, message, status: STATUSES[status] ?? "INVALID_ARGUMENT" } },
  }),
  tooLong: (tokens, limit) =>
    new Refusal(`The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`),
  badSignature: () => new Refusal("Corrupted thought signature."),
};
