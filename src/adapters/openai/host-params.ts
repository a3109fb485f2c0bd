import { isObject, type JsonObject } from "../../shared/json.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { listIn } from "../shared/client-llm.js";
import type { Endpoint } from "./endpoint.js";

/** They would turn a summary into JSON, speech, a search or the server's own compaction. */
const OF_REPLIES = ["response_format", "modalities", "audio", "web_search_options", "context_management", "input"];
const OF_TOOLS = ["tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "functions", "function_call"];
const COMPRESSION = "context-compression";

export const without = (fields: JsonObject, names: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));

/** The host's body fields that suit this call. */
export function paramsFor(request: LlmRequest, { isClaude }: Endpoint, given: JsonObject): JsonObject {
  const mayThink = !(isClaude && request.thinkingDropped);
  const params = mayThink ? given : without(given, ["reasoning", "reasoning_effort", "thinking"]);
  if (request.purpose === "reply") return params;
  const isForced = params.tool_choice !== "auto" && params.tool_choice !== "none";
  // A call that has the reply's tools reads the reply's cache, which other tools would miss.
  const ofTools = request.tools?.length ? (isForced ? ["tool_choice"] : []) : OF_TOOLS;
  const kept = without(params, [...OF_REPLIES, ...ofTools]);
  if (isObject(kept.text)) kept.text = without(kept.text, ["format"]);
  if (kept.plugins) kept.plugins = listIn(kept.plugins).filter((plugin) => !isObject(plugin) || plugin.id !== "web");
  return kept;
}

const compressionIn = ({ plugins }: JsonObject): JsonObject | undefined =>
  listIn(plugins)
    .filter(isObject)
    .find(({ id }) => id === COMPRESSION);

/** Whether the host has let OpenRouter take out the middle of a prompt. */
export function isCompressed(params: JsonObject): boolean {
  const plugin = compressionIn(params);
  return plugin ? plugin.enabled !== false : listIn(params.transforms).includes("middle-out");
}

/** For a small model OpenRouter does that unasked. A refusal is better, since it leads to a summary. */
export function uncompressed({ isOpenRouter }: Endpoint, params: JsonObject): JsonObject {
  if (!isOpenRouter || params.transforms || compressionIn(params)) return {};
  return { plugins: [...listIn(params.plugins), { id: COMPRESSION, enabled: false }] };
}
