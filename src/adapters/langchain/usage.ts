import type { AIMessage } from "@langchain/core/messages";
import type { Block, Usage } from "../../index.js";
import type { JsonObject } from "../../shared/json.js";
import { toUsage } from "../shared/answer-parts.js";
import { objectAt, objectsIn } from "./wire/wire.js";

/** What shows that the server went over the prompt more than once. */
const SERVER_WORK =
  /^(?:compaction|server_tool_\w+|mcp_tool_use|\w+_tool_result|(?!function|computer|custom)\w+_call)$/;

const count = (value: unknown): number => (typeof value === "number" ? value : 0);
const promptOf = (pass: JsonObject): number =>
  count(pass.input_tokens) + count(pass.cache_read_input_tokens) + count(pass.cache_creation_input_tokens);

/** What was billed. The provider's own figures win, since LangChain's leave passes and reasoning out. */
export function usageOf({ usage_metadata: told, response_metadata }: AIMessage, content: Block[]): Usage | undefined {
  const metadata = objectAt(response_metadata);
  const raw = objectAt(metadata.usage);
  const passes = objectsIn(raw.iterations);
  const isEdited = objectsIn(objectAt(metadata.context_management).applied_edits).length > 0;
  if (passes.length > 0) return ofPasses(passes);
  if (!told) return undefined;
  // Gemini counts its thinking only in the total.
  const output = Math.max(told.output_tokens, count(raw.total_tokens) - (count(raw.prompt_tokens) || Infinity));
  const usage = toUsage(told.input_tokens, output, {
    cached_tokens: told.input_token_details?.cache_read ?? count(raw.prompt_cache_hit_tokens ?? raw.cached_tokens),
    cache_write_tokens: told.input_token_details?.cache_creation,
    reasoning_tokens: told.output_token_details?.reasoning,
  });
  const isSum = [...content, ...objectsIn(metadata.output)].some(({ type }) => SERVER_WORK.test(String(type)));
  if (isSum) return { ...usage, prompt: 0 };
  return isEdited ? { ...usage, prompt: told.input_tokens } : usage;
}

/** Anthropic's totals leave out the passes that compact. */
function ofPasses(passes: JsonObject[]): Usage {
  const sum = (of: (pass: JsonObject) => unknown): number => passes.reduce((total, pass) => total + count(of(pass)), 0);
  const usage = toUsage(
    sum(promptOf),
    sum((pass) => pass.output_tokens),
    {
      cached_tokens: sum((pass) => pass.cache_read_input_tokens),
      cache_write_tokens: sum((pass) => pass.cache_creation_input_tokens),
    },
  );
  const last = passes.findLast(({ type }) => type === "message" || type === "fallback_message");
  return { ...usage, prompt: last ? promptOf(last) : 0 };
}
