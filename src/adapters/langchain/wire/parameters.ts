import type { LlmRequest } from "../../../index.js";
import { isObject, type JsonObject } from "../../../shared/json.js";
import { objectAt, without } from "./wire.js";

const LEAST_BUDGET = 1024;
const OF_TOOLS = [
  ...["tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "max_tool_calls", "toolConfig"],
  ...["mcp_servers", "container", "web_search_options", "plugins", "context_management"],
];

/** A summary or memory call gets no output format, and tool parameters only with the tools that keep it cached. */
export function forPurpose(given: JsonObject, { purpose, tools }: LlmRequest): JsonObject {
  if (purpose === "reply") return given;
  const body = without(given, ["response_format", "output_format", "compaction", ...(tools?.length ? [] : OF_TOOLS)]);
  for (const name of ["text", "output_config"]) {
    const settings = body[name];
    if (isObject(settings)) body[name] = without(settings, ["format"]);
  }
  return body;
}

interface Output {
  limit: number | undefined;
  thinking: unknown;
}

/** Lowers the model's own limit on output to the request's. Claude wants it above a fixed budget for thinking. */
export function fitOutput(own: unknown, thinking: unknown, request: LlmRequest): Output {
  const most = typeof own === "number" && own > 0 ? own : Infinity;
  const finite = (tokens: number): number | undefined => (tokens < Infinity ? tokens : undefined);
  const limit = Math.min(most, request.maxTokens ?? Infinity);
  const { type, budget_tokens: budget } = objectAt(thinking);
  if (type === "enabled" && request.thinkingDropped) return { limit: finite(limit), thinking: { type: "disabled" } };
  if (typeof budget !== "number") return { limit: finite(limit), thinking };
  // A summary's limit is for its text, and another budget would miss the cache.
  if (request.purpose !== "reply" && most > budget) return { limit: finite(Math.min(most, limit + budget)), thinking };
  if (limit > budget) return { limit: finite(limit), thinking };
  const lowered = Math.max(LEAST_BUDGET, Math.floor(limit / 2));
  return {
    limit: Math.max(limit, lowered + Math.min(limit, LEAST_BUDGET)),
    thinking: { ...objectAt(thinking), budget_tokens: lowered },
  };
}
