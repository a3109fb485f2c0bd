import type { AgentInputItem, ModelRequest, protocol } from "@openai/agents";
import { isObject, type JsonObject } from "../../shared/json.js";
import { mediaOf } from "../../transcript/media.js";
import { audibleTo } from "../openai/audio-models.js";
import { filenameOf, toResponsePart } from "../openai/media-parts.js";
import { listIn } from "../shared/client-llm.js";
import { isMadeImage, toAttachment, toBlock } from "./parts.js";
import { isResult, isUser } from "./to-messages.js";

/** A list in the settings replaces the one that the SDK makes for its hosted tools, so that one is made again. */
export function includeFor({ tools, modelSettings }: ModelRequest): unknown[] {
  const ofTools = tools.flatMap((tool) => {
    const given = (tool.type === "hosted_tool" && tool.providerData) || {};
    if (given.include_search_results) return "file_search_call.results";
    if (given.include_outputs) return "code_interpreter_call.outputs";
    return listIn(given.search_content_types).includes("image") ? "web_search_call.results" : [];
  });
  return [...new Set([...listIn(modelSettings.providerData?.include), ...ofTools, "reasoning.encrypted_content"])];
}

/** Items that the Responses API can read without looking any of them up. */
export function toResponsesInput(items: AgentInputItem[], model: string): AgentInputItem[] {
  const input: AgentInputItem[] = [];
  let answer: AgentInputItem[] = [];
  for (const item of items) {
    if (isUser(item) || isResult(item)) {
      input.push(...selfContained(answer), withSendableMedia(item, model));
      answer = [];
    } else answer.push(item);
  }
  return [...input, ...selfContained(answer)];
}

const isEncrypted = ({ providerData }: AgentInputItem): boolean =>
  Boolean(providerData?.encrypted_content ?? providerData?.encryptedContent);

/** Reasoning and the ids of the items after it are refused without each other, so they go together or not at all. */
function selfContained(answer: AgentInputItem[]): AgentInputItem[] {
  const reasoning = answer.filter(({ type }) => type === "reasoning");
  const isOrphan = (item: AgentInputItem | undefined): boolean => !item?.id || (isMadeImage(item) && !item.output);
  const linked =
    reasoning.length > 0 &&
    reasoning.every(isEncrypted) &&
    !answer.some(({ type }, at) => type === "reasoning" && isOrphan(answer[at + 1]));
  const keepsOthers = linked || reasoning.length === 0;
  return answer.flatMap((item): AgentInputItem | AgentInputItem[] => {
    if (item.type === "reasoning") return linked ? item : [];
    if (isMadeImage(item)) return keepsOthers && item.output ? withImage(item) : toAttachment(item);
    if (item.type === "hosted_tool_call") return keepsOthers ? item : [];
    if (item.type === "function_call" || "role" in item) return linked ? item : unlinked(item);
    return keepsOthers || item.type === "compaction" ? item : { ...item, id: undefined };
  });
}

/** The SDK would send a null for the image, and the settings that came with it, which are refused as input. */
function withImage({ output, ...item }: protocol.HostedToolCallItem): AgentInputItem {
  return { ...item, status: "completed", providerData: { type: "image_generation_call", result: output } };
}

/** The fields that Chat Completions left on an item go with its id. */
function unlinked(item: AgentInputItem): AgentInputItem {
  if (item.type === "function_call") return { ...item, id: undefined, providerData: undefined };
  if (!("role" in item) || item.role !== "assistant") return item;
  const content = item.content.flatMap((part) => {
    if (part.type !== "output_text" && part.type !== "refusal") return [];
    return part.providerData?.role ? { ...part, providerData: undefined } : part;
  });
  return { ...item, id: undefined, content };
}

/** The SDK throws on audio, and sends a file's data without the name that the API demands. */
function withSendableMedia(item: AgentInputItem, model: string): AgentInputItem {
  const field = item.type === "function_call_result" ? "output" : "content";
  const parts = listIn(Reflect.get(item, field)).filter(isObject);
  if (parts.every(({ type }) => type !== "audio" && type !== "input_file")) return item;
  if (parts.every(({ type }) => type !== "audio")) return { ...item, [field]: parts.map(withFilename) };
  const head = "callId" in item ? { type: "function_call_output", call_id: item.callId } : { role: "user" };
  const sent = parts.map((part) => toResponsePart(audibleTo(model, toBlock(part))));
  return { type: "unknown", providerData: { ...head, [field]: sent } };
}

function withFilename(part: JsonObject): JsonObject {
  const media = part.type === "input_file" ? mediaOf(toBlock(part)) : undefined;
  return media?.data ? { ...part, filename: filenameOf(media) } : part;
}
