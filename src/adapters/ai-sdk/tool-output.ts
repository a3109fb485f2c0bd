import type { ToolResultPart, ToolSet } from "ai";
import type { Settings } from "./sdk-types.js";

type Ended = Parameters<NonNullable<Settings["onToolExecutionEnd"]>>[0]["toolOutput"];

/** What the model is told of a call that has ended. The SDK says so only after the step's slowest tool. */
export async function outputOf(ended: Ended, tool: ToolSet[string] | undefined): Promise<ToolResultPart["output"]> {
  if (ended.type === "tool-error") return { type: "error-text", value: wordsOf(ended.error ?? "unknown error") };
  const { toolCallId, input, output } = ended;
  if (tool?.toModelOutput) return tool.toModelOutput({ toolCallId, input, output });
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "json", value: JSON.parse(JSON.stringify(output) ?? "null") };
}

function wordsOf(error: unknown): string {
  return typeof error === "object" && !(error instanceof Error) ? JSON.stringify(error) : String(error);
}
