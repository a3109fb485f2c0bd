import type { Tool } from "../transcript/llm.js";

export const SEARCH_TOOL = "search_conversation";
export const RECALL_TOOL = "recall_message";
export const COMPACT_TOOL = "compact_conversation";

export function isRecallTool(name: string | undefined): boolean {
  return name === SEARCH_TOOL || name === RECALL_TOOL || name === COMPACT_TOOL;
}

export function offers(tools: readonly Tool[] | undefined, name: string): boolean {
  return tools?.some((tool) => tool.name === name) ?? false;
}

/** What a summary says about getting the originals back. It names only the tools that the model has. */
export function recallNote(tools: Tool[] | undefined): string {
  const ways = [
    ...(offers(tools, SEARCH_TOOL) ? [`find them with ${SEARCH_TOOL}`] : []),
    ...(offers(tools, RECALL_TOOL) ? [`read one by its id with ${RECALL_TOOL}`] : []),
  ];
  return ways.length > 0 ? `The summarised messages are kept in full: ${ways.join(", and ")}.` : "";
}
