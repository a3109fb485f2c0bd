import { isObject, type JsonObject } from "../shared/json.js";
import type { Entry } from "./entry.js";
import { textOf } from "./message.js";
import { contentBlocks } from "./model-message.js";

/** pi keeps the system prompt in the transcript, as messages that each add text or change named sections. */
export interface StoredSystemPrompt {
  role: "system";
  content: string;
  sections: Record<string, string>;
}

/** The sum of a live branch's system messages. A compaction's own replaces those before it. */
export function storedSystemPrompt(branch: readonly Entry[]): StoredSystemPrompt | undefined {
  let messages: JsonObject[] = [];
  for (const entry of branch) {
    if (entry.type === "compaction" && isObject(entry.systemMessage)) messages = [entry.systemMessage];
    if (entry.type === "message" && (entry.message.role as string) === "system") messages.push({ ...entry.message });
  }
  if (messages.length === 0) return undefined;
  const latest = new Map(messages.flatMap(({ sections }) => (isObject(sections) ? Object.entries(sections) : [])));
  return {
    role: "system",
    content: paragraphs(messages.map(({ content }) => textOf({ content: contentBlocks(content) }))),
    sections: Object.fromEntries([...latest].filter((pair): pair is [string, string] => typeof pair[1] === "string")),
  };
}

/** That prompt as a model is given it. */
export function systemPromptText(branch: readonly Entry[]): string | undefined {
  const prompt = storedSystemPrompt(branch);
  return (prompt && paragraphs([prompt.content, ...Object.values(prompt.sections)])) || undefined;
}

function paragraphs(texts: string[]): string {
  return texts.filter(Boolean).join("\n\n");
}
