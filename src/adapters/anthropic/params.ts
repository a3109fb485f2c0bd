import { isObject, type JsonObject } from "../../shared/json.js";
import type { LlmRequest } from "../../transcript/llm.js";
import { listIn } from "../shared/client-llm.js";

/** The host's parameters, without those that would keep a summary or a note from being plain text about all it is sent. */
export function paramsFor({ purpose, tools }: LlmRequest, params: JsonObject): JsonObject {
  if (purpose === "reply") return params;
  const { context_management, compaction, output_format, output_config, tool_choice, ...rest } = params;
  const { format, ...config } = isObject(output_config) ? output_config : ({} as JsonObject);
  const plain: JsonObject = { ...rest, ...(Object.keys(config).length > 0 && { output_config: config }) };
  // A summary that continues the conversation needs the same tools to read its cache.
  if (tools?.length) {
    const isForced = isObject(tool_choice) && (tool_choice.type === "any" || tool_choice.type === "tool");
    return isForced ? plain : { ...plain, tool_choice };
  }
  const { tools: serverTools, mcp_servers, container, ...toolless } = plain;
  return toolless;
}

const editsIn = ({ context_management: settings }: JsonObject): unknown[] =>
  isObject(settings) ? listIn(settings.edits) : [];

const isEdit = (edit: unknown, kind: string): boolean => isObject(edit) && String(edit.type).startsWith(kind);

export const compactsAtThreshold = (params: JsonObject): boolean =>
  editsIn(params).some((edit) => isEdit(edit, "compact_"));

/** The API refuses to clear thinking in a call that has thinking off. */
export function withoutThinkingEdits(params: JsonObject): JsonObject {
  const { context_management: settings, ...rest } = params;
  const edits = editsIn(params).filter((edit) => !isEdit(edit, "clear_thinking_"));
  return isObject(settings) && edits.length > 0 ? { ...rest, context_management: { ...settings, edits } } : rest;
}
