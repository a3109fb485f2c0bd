import type { ModelMessage } from "../../index.js";
import type { Fetcher } from "./downloads.js";
import { inlined } from "./file-bytes.js";
import type { PromptMessage, PromptPart } from "./sdk-types.js";
import { toSdkMessages } from "./to-sdk.js";

/** The messages as the SDK would give them to a model. `toSdkMessages` already spells each part as a model takes it. */
export async function toPrompt(messages: readonly ModelMessage[], fetch: Fetcher): Promise<PromptMessage[]> {
  const prompt: Array<{ role: string; content: PromptPart[] }> = [];
  for (const { content: given, ...message } of toSdkMessages(messages)) {
    const parts = (typeof given === "string" ? [{ type: "text", text: given }] : given) as PromptPart[];
    const content = typeof given === "string" ? parts : parts.filter((part) => !isBlank(part, message.role));
    const last = prompt.at(-1);
    // Providers want the results of one answer in one message.
    if (message.role === "tool" && last?.role === "tool") last.content.push(...content);
    else prompt.push({ ...message, content });
  }
  const fetching = prompt.flatMap(({ role, content }) =>
    content.flatMap((part, at) => {
      const sent = sendable(part, role, fetch);
      if (sent instanceof Promise) return sent.then((fetched) => void content.splice(at, 1, fetched));
      content[at] = sent;
      return [];
    }),
  );
  await Promise.all(fetching);
  return prompt as PromptMessage[];
}

/** An answer's empty text may carry a signature. */
function isBlank(part: PromptPart, role: string): boolean {
  return part.type === "text" && part.text === "" && !(role === "assistant" && part.providerOptions);
}

/** Only a part with a file makes a promise, since a long history has thousands without. */
function sendable(part: PromptPart, role: string, fetch: Fetcher): PromptPart | Promise<PromptPart> {
  if (part.type === "file") return role === "assistant" ? inlined(part) : fetch(inlined(part));
  if (part.type === "tool-approval-response") {
    const { type, approvalId, approved, reason } = part;
    return { type, approvalId, approved, reason };
  }
  if (part.type !== "tool-result" || part.output.type !== "content") return part;
  const items = part.output.value.map((item) => (item.type === "file" ? fetch(inlined(item)) : item));
  return Promise.all(items).then((value) => ({ ...part, output: { type: "content", value } }));
}
