import { z } from "zod";
import { messageEvents } from "../../sdk/support/anthropic-protocol.js";
import { type Answer, type Api, type Part, presentIn, Refusal, rule, sumOf, type Tokens } from "./api.js";
import { cacheControl, checkClaude, checkPairs, jsonObject, lifeOf, markEnd, notBlank } from "./rules.js";

const block = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), cache_control: cacheControl, ...shape });
const source = (types: [string, ...string[]]) =>
  z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("base64"), media_type: z.enum(types), data: z.base64() }),
    z.strictObject({ type: z.literal("url"), url: z.url() }),
    z.strictObject({ type: z.literal("file"), file_id: z.string() }),
  ]);
const blocks = <Block extends z.ZodType>(one: Block) =>
  z.preprocess((given) => (typeof given === "string" ? [{ type: "text", text: given }] : given), z.array(one));

const id = z.string().regex(/^[\w-]+$/);
const caller = jsonObject.optional();
const text = block("text", { text: notBlank, citations: z.array(jsonObject).nullish() });
const image = block("image", { source: source(["image/jpeg", "image/png", "image/gif", "image/webp"]) });
const document = block("document", {
  source: source(["application/pdf"]),
  title: z.string().nullish(),
  context: z.string().nullish(),
  citations: jsonObject.nullish(),
});
const result = block("tool_result", {
  tool_use_id: id,
  content: blocks(z.discriminatedUnion("type", [text, image, document])).optional(),
  is_error: z.boolean().optional(),
});
const fromUser = z.discriminatedUnion("type", [text, image, document, result]);
const fromModel = z.discriminatedUnion("type", [
  text,
  block("thinking", { thinking: z.string(), signature: z.string().min(1) }),
  block("redacted_thinking", { data: z.string() }),
  block("tool_use", { id, name: z.string().min(1).max(200), input: jsonObject, caller }),
  block("server_tool_use", { id: z.string().startsWith("srvtoolu_"), name: z.string(), input: jsonObject, caller }),
  block("web_search_tool_result", {
    tool_use_id: id,
    content: z.array(z.looseObject({ encrypted_content: z.string() })),
    caller,
  }),
  block("compaction", { content: notBlank, encrypted_content: z.string().nullish() }),
]);
const schema = z.looseObject({
  model: z.string(),
  max_tokens: z.int().min(1).max(128_000),
  stream: z.boolean().optional(),
  cache_control: cacheControl,
  system: blocks(text).optional(),
  tools: z.array(z.looseObject({ name: z.string().regex(/^[\w-]{1,128}$/), cache_control: cacheControl })).optional(),
  thinking: z.looseObject({ type: z.string(), budget_tokens: z.int().optional() }).optional(),
  context_management: z
    .object({ edits: z.array(z.object({ type: z.string(), trigger: z.object({ value: z.int() }).nullish() })) })
    .nullish(),
  messages: z.array(
    z.discriminatedUnion("role", [
      z.strictObject({ role: z.literal("user"), content: blocks(fromUser).refine((all) => all.length > 0) }),
      z.strictObject({ role: z.literal("assistant"), content: blocks(fromModel).refine((all) => all.length > 0) }),
    ]),
  ),
});

function partsOf(one: z.infer<typeof fromUser | typeof fromModel>, role: Part["role"], path: string): Part[] {
  const base = { role, path, mark: lifeOf(one.cache_control), text: "" };
  switch (one.type) {
    case "text":
      return [{ ...base, kind: "text", text: one.text }];
    case "image":
    case "document": {
      const { source: from } = one;
      const media =
        from.type === "base64"
          ? { mimeType: from.media_type, data: from.data }
          : { url: from.type === "url" ? from.url : from.file_id };
      return [{ ...base, kind: "media", media }];
    }
    case "tool_result": {
      const inner = (one.content ?? []).flatMap((each, at) => partsOf(each, "tool", `${path}.content.${at}`));
      return [...inner, { ...base, role: "tool", kind: "result", id: one.tool_use_id }];
    }
    case "thinking":
      return [{ ...base, kind: "thinking", text: one.thinking, signature: one.signature }];
    case "redacted_thinking":
      return [{ ...base, kind: "thinking", signature: one.data }];
    case "tool_use":
      return [{ ...base, kind: "call", id: one.id, text: one.name + JSON.stringify(one.input) }];
    case "server_tool_use":
      return [{ ...base, kind: "server", id: one.id, text: "call" }];
    case "web_search_tool_result":
      return [{ ...base, kind: "server", id: one.tool_use_id, text: "result" }];
    case "compaction":
      return [{ ...base, kind: "compaction", text: one.content, signature: one.encrypted_content ?? undefined }];
  }
}

/** A server call may lack its result only in an answer that ends the request. */
function openServerCall(parts: Part[]): string | undefined {
  const open = new Set<string | undefined>();
  for (const { kind, role, id, text } of parts) {
    rule(
      role === "assistant" || open.size === 0,
      `\`web_search\` tool use with id \`${[...open]}\` was found without a corresponding \`web_search_tool_result\` block`,
    );
    if (kind === "server" && text === "call") open.add(id);
    else if (kind === "server")
      rule(open.delete(id), `Unexpected \`tool_use_id\` in \`web_search_tool_result\`: ${id}`);
  }
  return [...open][0];
}

const usageOf = ({ input, output, cacheRead, cacheWrite }: Tokens) => ({
  input_tokens: input,
  output_tokens: output,
  cache_read_input_tokens: cacheRead,
  cache_creation_input_tokens: cacheWrite,
});
const search = (id: string) => ({
  type: "server_tool_use",
  id: `srvtoolu_${id}`,
  name: "web_search",
  input: { query: "q" },
});
const found = (tool_use_id: string) => ({
  type: "web_search_tool_result",
  tool_use_id,
  content: [
    {
      type: "web_search_result",
      url: "https://news.invalid/",
      title: "News",
      encrypted_content: "RQ==",
      page_age: null,
    },
  ],
});

function contentOf({ compaction, thought, searches, text, calls, paused }: Answer, resumes?: string) {
  return [
    compaction && { type: "compaction", content: compaction.text, encrypted_content: null },
    resumes && found(resumes),
    thought?.redacted && { type: "redacted_thinking", data: thought.signature },
    thought && !thought.redacted && { type: "thinking", thinking: thought.text, signature: thought.signature },
    ...searches.flatMap((id) => [search(id), found(search(id).id)]),
    text && { type: "text", text },
    ...calls.map((call) => ({ type: "tool_use", ...call, id: `toolu_${call.id}` })),
    paused && search(paused),
  ].filter((one) => typeof one === "object");
}

export function claudeStopOf({ cut, paused, calls }: Answer): string {
  if (cut) return cut === "length" ? "max_tokens" : "model_context_window_exceeded";
  return paused ? "pause_turn" : calls.length > 0 ? "tool_use" : "end_turn";
}

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  500: "api_error",
  503: "overloaded_error",
};

export const anthropic: Api = {
  accept(given, { headers }) {
    const body = schema.parse(given);
    const betas = headers.get("anthropic-beta") ?? "";
    const parts: Part[] = [
      ...(body.tools ?? []).map(
        ({ cache_control, ...tool }): Part => ({
          role: "system",
          kind: "tool",
          text: JSON.stringify(tool),
          mark: lifeOf(cache_control),
        }),
      ),
      ...(body.system ?? []).flatMap((one) => partsOf(one, "system", "system")),
      ...body.messages.flatMap(({ role, content }, m) =>
        content.flatMap((one, c) => partsOf(one, role, `messages.${m}.content.${c}`)),
      ),
    ];
    markEnd(parts, lifeOf(body.cache_control));
    checkPairs(parts);
    checkClaude(parts, body.max_tokens, body.thinking?.budget_tokens);
    const resumes = openServerCall(parts);
    rule(resumes || body.messages.at(-1)?.role === "user", "This model does not support assistant message prefill");
    rule(!body.tool_choice || body.tools?.length, "`tool_choice` may only be specified while providing tools");
    const triggerOf = (type: string, usual: number) => {
      const edit = body.context_management?.edits.find((one) => one.type === type);
      return edit && (edit.trigger?.value ?? usual);
    };
    const [compactAt, clearAt] = [
      triggerOf("compact_20260112", 150_000),
      triggerOf("clear_tool_uses_20250919", 100_000),
    ];
    const compacts = compactAt || parts.some(({ kind }) => kind === "compaction");
    rule(!compacts || betas.includes("compact-2026"), "Compaction needs its beta header");
    rule(
      !clearAt || betas.includes("context-management-2025-06-27"),
      "context_management: Extra inputs are not permitted",
    );
    rule((compactAt ?? Infinity) >= 50_000, "trigger.value must be at least 50000");
    const { model, stream, max_tokens: maxTokens } = body;
    const thinks = ["enabled", "adaptive"].includes(body.thinking?.type ?? "");
    const toolParameters = presentIn(body, "tools", "tool_choice", "context_management");
    return {
      prompt: { model, parts, stream, maxTokens, thinks, toolParameters, compactAt, clearAt, resumes },
      respond(answer) {
        const { compaction, passes, cleared, searches } = answer;
        // Only the beta API lists iterations, and its totals leave out those of compaction.
        const iterations = [
          ...(compaction ? [{ type: "compaction", ...usageOf(compaction.tokens) }] : []),
          ...passes.map((pass) => ({ type: "message", ...usageOf(pass) })),
        ];
        const usage = {
          ...usageOf(sumOf(passes)),
          ...(compactAt && { iterations }),
          ...(searches.length > 0 && {
            server_tool_use: { web_search_requests: searches.length, web_fetch_requests: 0 },
          }),
        };
        const applied_edits = [
          { type: "clear_tool_uses_20250919", cleared_input_tokens: cleared, cleared_tool_uses: 1 },
        ];
        const whole = {
          id: `msg_${answer.id}`,
          type: "message",
          role: "assistant",
          model,
          content: contentOf(answer, resumes),
          stop_reason: claudeStopOf(answer),
          stop_sequence: null,
          usage,
          ...(cleared && { context_management: { applied_edits } }),
        };
        return { whole, events: messageEvents({ ...whole, usage: usageOf(passes[0]) }, usage) };
      },
    };
  },
  error: ({ message, fields: { status = 400, details } }) => ({
    body: { type: "error", error: { type: ERROR_TYPES[status] ?? "invalid_request_error", message, details } },
  }),
  tooLong: (tokens, limit) => new Refusal(`prompt is too long: ${tokens} tokens > ${limit} maximum`),
  badSignature: ({ path }) => new Refusal(`${path}: Invalid \`signature\` in \`thinking\` block`),
};
