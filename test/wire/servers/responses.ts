import { z } from "zod";
import { responseEvents } from "../../sdk/support/responses-protocol.js";
import { type Answer, type Api, mediaAt, type Part, presentIn, promptOf, Refusal, rule, sumOf } from "./api.js";
import { openaiError } from "./chat.js";
import { jsonObject, toolName } from "./rules.js";

const typed = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });
const idOf = (prefix: string) => z.string().startsWith(prefix).max(64).nullish();
const content = z.union([
  z.string(),
  z.array(
    z.discriminatedUnion("type", [
      typed("input_text", { text: z.string() }),
      typed("output_text", { text: z.string() }),
      typed("input_image", { image_url: z.string().nullish(), file_id: z.string().nullish() }),
      typed("input_file", {
        file_data: z.string().optional(),
        file_url: z.string().optional(),
        file_id: z.string().nullish(),
        filename: z.string().optional(),
      }),
    ]),
  ),
]);
const callId = z.string().min(1).max(64);
const item = z.discriminatedUnion("type", [
  typed("message", { id: idOf("msg"), role: z.enum(["system", "developer", "user", "assistant"]), content }),
  typed("reasoning", { id: idOf("rs"), summary: z.array(jsonObject), encrypted_content: z.string().nullish() }),
  typed("function_call", { id: idOf("fc"), call_id: callId, name: toolName, arguments: z.string() }),
  typed("function_call_output", { id: z.string().nullish(), call_id: callId, output: content }),
  typed("web_search_call", { id: idOf("ws"), status: z.string() }),
  typed("image_generation_call", { id: idOf("ig"), result: z.string().nullish() }),
  typed("compaction", { id: z.string().nullish(), encrypted_content: z.string() }),
]);
type Item = z.infer<typeof item>;
const schema = z.looseObject({
  model: z.string(),
  instructions: z.string().nullish(),
  input: z.union([
    z.string().transform((text): Record<string, unknown>[] => [{ role: "user", content: text }]),
    z.array(jsonObject),
  ]),
  tools: z.array(jsonObject).optional(),
  include: z.array(z.string()).nullish(),
  store: z.boolean().nullish(),
  stream: z.boolean().nullish(),
  max_output_tokens: z.int().min(16).nullish(),
  context_management: z.array(typed("compaction", { compact_threshold: z.int() })).nullish(),
});

function contentParts(given: z.infer<typeof content>, role: Part["role"]): Part[] {
  if (typeof given === "string") return [{ role, kind: "text", text: given }];
  return given.map((one): Part => {
    rule((one.type === "output_text") === (role === "assistant"), `Invalid value: '${one.type}' from ${role}`);
    if ("text" in one) return { role, kind: "text", text: one.text };
    rule(one.type === "input_image" || !one.file_data || one.filename, "Missing required parameter: 'filename'.");
    const url = one.type === "input_image" ? one.image_url : (one.file_data ?? one.file_url);
    return { role, kind: "media", text: "", media: one.file_id ? { url: one.file_id } : mediaAt(url ?? "") };
  });
}

function partsOf(one: Item): Part[] {
  const role = "assistant";
  switch (one.type) {
    case "message":
      return contentParts(one.content, one.role === "developer" ? "system" : one.role);
    case "reasoning":
      return [{ role, kind: "thinking", text: "", signature: one.encrypted_content ?? undefined }];
    case "function_call":
      return [{ role, kind: "call", id: one.call_id, text: one.name + one.arguments }];
    case "function_call_output":
      return [...contentParts(one.output, "tool"), { role: "tool", kind: "result", id: one.call_id, text: "" }];
    case "web_search_call":
      return [{ role, kind: "server", text: "search" }];
    case "image_generation_call":
      return [{ role, kind: "media", text: "", media: { mimeType: "image/png", data: one.result ?? "" } }];
    case "compaction":
      return [{ role, kind: "compaction", text: "", signature: one.encrypted_content }];
  }
}

function outputOf({ id, compaction, thought, searches, image, text, calls }: Answer) {
  const status = "completed";
  return [
    compaction && { type: "compaction", id: `cmp_${id}`, encrypted_content: compaction.signature },
    thought && { type: "reasoning", id: `rs_${id}`, summary: [], encrypted_content: thought.signature },
    ...searches.map((one) => ({
      type: "web_search_call",
      id: `ws_${one}`,
      status,
      action: { type: "search", query: "q" },
    })),
    image && { type: "image_generation_call", id: `ig_${id}`, status, result: image, output_format: "png" },
    text && {
      type: "message",
      id: `msg_${id}`,
      role: "assistant",
      status,
      content: [{ type: "output_text", text, annotations: [] }],
    },
    ...calls.map((call) => ({
      type: "function_call",
      id: `fc_${call.id}`,
      call_id: `call_${call.id}`,
      status,
      name: call.name,
      arguments: JSON.stringify(call.input),
    })),
  ].filter((one) => typeof one === "object");
}

/** `held` has the items that OpenAI still stores, by id. */
export function responses(held: Map<string, object>): Api {
  const reasoningBefore = new Map<string, string>();

  function resolve(given: Record<string, unknown>): Item {
    const { type = "role" in given ? "message" : "item_reference", id } = given;
    const isReference =
      type === "item_reference" ||
      (type === "reasoning" && !given.encrypted_content) ||
      (type === "image_generation_call" && !given.result);
    if (!isReference) return item.parse({ ...given, type });
    const stored = held.get(String(id));
    if (!stored) throw new Refusal(`Item with id '${id}' not found.`, { status: 404 });
    return item.parse(stored);
  }

  function checkOrder(items: Item[]): void {
    const ids = items.flatMap(({ id }) => id ?? []);
    rule(new Set(ids).size === ids.length, "Duplicate item found. Remove duplicate items from your input.");
    const callsOf = (type: string) =>
      items
        .flatMap((one) => (one.type === type && "call_id" in one ? [one.call_id] : []))
        .sort()
        .join();
    rule(
      callsOf("function_call") === callsOf("function_call_output"),
      "Each function call needs one output, and each output its call.",
    );
    for (const [at, { id, type }] of items.entries()) {
      const needed = reasoningBefore.get(id ?? "");
      rule(
        !needed || ids.includes(needed),
        `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${needed}'.`,
      );
      if (type !== "reasoning") continue;
      const next = items[at + 1] && partsOf(items[at + 1])[0];
      rule(
        next?.role === "assistant" && next.kind !== "thinking",
        `Item '${id}' of type 'reasoning' was provided without its required following item.`,
      );
    }
  }

  return {
    accept(given) {
      const body = schema.parse(given);
      const items = body.input.map(resolve);
      checkOrder(items);
      const hasTools = Boolean(body.tools?.length);
      rule(
        hasTools || [undefined, "auto", "none"].includes(body.tool_choice as string),
        "Tool choice must be specified with 'tools' parameter.",
      );
      const parts: Part[] = [
        ...(body.tools ?? []).map((tool): Part => ({ role: "system", kind: "tool", text: JSON.stringify(tool) })),
        ...(body.instructions ? contentParts(body.instructions, "system") : []),
        ...items.flatMap(partsOf),
      ];
      return {
        prompt: {
          model: body.model,
          parts,
          stream: body.stream ?? false,
          maxTokens: body.max_output_tokens ?? undefined,
          thinks: true,
          toolParameters: [
            ...(hasTools ? ["tools"] : []),
            ...presentIn(body, "tool_choice", "parallel_tool_calls", "context_management"),
          ],
          compactAt: body.context_management?.[0]?.compact_threshold,
        },
        respond(answer) {
          const output = outputOf(answer);
          for (const [at, one] of output.entries()) {
            if (body.store !== false) held.set(one.id, one);
            if (output[at - 1]?.type === "reasoning") reasoningBefore.set(one.id, output[at - 1].id);
          }
          const encrypts = body.include?.includes("reasoning.encrypted_content");
          const sum = sumOf([...answer.passes, ...(answer.compaction ? [answer.compaction.tokens] : [])]);
          const whole = {
            id: `resp_${answer.id}`,
            object: "response",
            created_at: 1,
            model: body.model,
            error: null,
            status: answer.cut ? "incomplete" : "completed",
            incomplete_details: answer.cut ? { reason: "max_output_tokens" } : null,
            output: output.map((one) =>
              one.type === "reasoning" && !encrypts ? { ...one, encrypted_content: undefined } : one,
            ),
            usage: {
              input_tokens: promptOf(sum),
              input_tokens_details: { cached_tokens: sum.cacheRead },
              output_tokens: sum.output,
              output_tokens_details: { reasoning_tokens: 0 },
              total_tokens: promptOf(sum) + sum.output,
            },
          };
          return { whole, events: responseEvents(whole) };
        },
      };
    },
    error: openaiError,
    tooLong: (tokens, limit) =>
      new Refusal(
        `Input tokens exceed the configured limit of ${limit} tokens. Your messages resulted in ${tokens} tokens.`,
        { code: "context_length_exceeded" },
      ),
    badSignature: () =>
      new Refusal("The encrypted content gAAA...== could not be verified.", { code: "invalid_encrypted_content" }),
  };
}
