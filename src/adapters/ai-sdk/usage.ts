import type { Usage } from "../../index.js";
import * as z from "../../shared/schema.js";
import { count } from "../shared/wire-answer.js";
import { contextManagementIn, isSummary } from "./compactions.js";
import type { Content, Generated, Reply } from "./sdk-types.js";

const passSchema = z.object({
  type: z.string(),
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});
type Pass = z.infer<typeof passSchema>;

/** What the providers' own usage says beyond the SDK's totals. */
const rawSchema = z
  .object({
    iterations: z.array(passSchema).nullish(), // Anthropic
    toolUsePromptTokenCount: count, // Gemini
    promptTokenCount: count,
    cost: count, // OpenRouter
    prompt_tokens_details: z.object({ cache_write_tokens: count }).nullish(),
  })
  .catch({});

/** What was billed, and the prompt's size where that is something else. */
export function toUsage({ inputTokens, outputTokens, raw: given }: Generated["usage"], reply: Reply): Usage {
  const raw = rawSchema.parse(given ?? {});
  const { total, noCache = 0, cacheRead = 0 } = inputTokens;
  const cacheWrite = inputTokens.cacheWrite ?? raw.prompt_tokens_details?.cache_write_tokens ?? 0;
  const { total: output = 0, reasoning } = outputTokens;
  // The SDK's total includes the cached tokens, and our `input` does not.
  const input = total === undefined ? noCache : Math.max(0, total - cacheRead - cacheWrite);
  const cost = raw.cost ?? Number(reply.providerMetadata?.gateway?.cost);
  const usage: Usage = {
    input,
    output,
    cacheRead,
    cacheWrite,
    ...(reasoning && { reasoning }),
    ...(cost > 0 && { cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: cost } }),
  };
  if (raw.iterations?.length) return { ...usage, ...overPasses(raw.iterations) };
  if (raw.toolUsePromptTokenCount) return { ...usage, prompt: raw.promptTokenCount ?? 0 };
  if (reply.content.some(tookAnotherPass)) return { ...usage, prompt: 0 };
  const wasEdited = "context_management" in contextManagementIn(reply.providerMetadata);
  return wasEdited ? { ...usage, prompt: input + cacheRead + cacheWrite } : usage;
}

/** The SDK sums only the uncached tokens of the passes. */
function overPasses(passes: readonly Pass[]): Partial<Usage> {
  const answered = passes.findLast(({ type }) => type === "message" || type === "fallback_message");
  const prompt = answered ? countsOf([answered]) : undefined;
  return {
    // A pass that a fallback took over is not billed, and the SDK has the right figures.
    ...(answered?.type !== "fallback_message" && countsOf(passes)),
    prompt: prompt ? prompt.input + prompt.cacheRead + prompt.cacheWrite : 0,
  };
}

function countsOf(passes: readonly Pass[]): Usage {
  const sum = (field: Exclude<keyof Pass, "type">): number => passes.reduce((all, pass) => all + (pass[field] ?? 0), 0);
  return {
    input: sum("input_tokens"),
    output: sum("output_tokens"),
    cacheRead: sum("cache_read_input_tokens"),
    cacheWrite: sum("cache_creation_input_tokens"),
  };
}

function tookAnotherPass(part: Content): boolean {
  if (part.type === "tool-call") return part.providerExecuted === true;
  if (part.type === "custom") return part.kind === "openai.compaction";
  return part.type === "tool-result" || isSummary(part);
}

/** The usage of two calls that the SDK sees as one. */
export function addUsage(first: Generated["usage"], second: Generated["usage"]): Generated["usage"] {
  const add = <Counts extends Record<string, number | undefined>>(one: Counts, other: Counts): Counts =>
    Object.fromEntries(
      Object.entries({ ...one, ...other }).map(([name, n]) => [name, one[name] ? one[name] + (other[name] ?? 0) : n]),
    ) as Counts;
  return {
    inputTokens: add(first.inputTokens, second.inputTokens),
    outputTokens: add(first.outputTokens, second.outputTokens),
  };
}
