import type { LlmRequest } from "../../index.js";
import { withoutOptions } from "./provider-options.js";
import type { CallOptions } from "./sdk-types.js";

/** They start work on the server, or shape the answer. */
const FOR_REPLIES = [
  ...["mcpServers", "container", "compaction", "compactionTrigger", "contextManagement"],
  ...["tools", "tool_choice", "allowedTools", "web_search_options", "response_format"],
];
/** An API refuses these without tools. With tools, they are part of what it has cached. */
const FOR_TOOLS = ["disableParallelToolUse", "parallelToolCalls", "parallel_tool_calls", "maxToolCalls"];

/** A call for a summary or for memory notes goes without the settings that the host meant for replies. */
export function forPurpose(call: CallOptions, { purpose, tools, messages }: LlmRequest): CallOptions {
  if (purpose === "reply") return call;
  const { toolChoice, responseFormat: _, ...rest } = call;
  const hasTools = Boolean(tools?.length);
  // Claude reads a compaction only while compaction is on.
  const isCompacted = messages.some(
    ({ role, content }) => role === "assistant" && content.some(({ type }) => type === "compaction"),
  );
  const names = FOR_REPLIES.filter((name) => !isCompacted || name !== "contextManagement");
  const isFree = toolChoice?.type === "auto" || toolChoice?.type === "none";
  return withoutOptions(
    { ...rest, ...(hasTools && isFree && { toolChoice }) },
    hasTools ? names : [...names, ...FOR_TOOLS],
  );
}
