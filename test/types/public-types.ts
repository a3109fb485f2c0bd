// What must compile and what must not. `npm run typecheck` checks this file; nothing runs it.
import {
  type AssistantMessage,
  type Block,
  createSessionManager,
  type Llm,
  memoryStorage,
  type OtherBlock,
  type UserMessage,
} from "threadkeep";
import { expectTypeOf } from "vitest";

declare const block: Block;
if (block.type === "text") expectTypeOf(block.text).toEqualTypeOf<string>();
if (block.type === "image") expectTypeOf(block.data).toEqualTypeOf<string>();
if (block.type === "thinking") expectTypeOf(block.thinking).toEqualTypeOf<string>();
if (block.type === "toolCall") expectTypeOf(block.arguments).toEqualTypeOf<Record<string, unknown>>();
if (block.type === "server_tool_use") expectTypeOf(block.input).toBeUnknown();
// @ts-expect-error An image has no text.
if (block.type === "image") block.text;

declare const answer: AssistantMessage;
expectTypeOf(answer.content.filter((part) => part.type === "text").map((part) => part.text)).toEqualTypeOf<string[]>();

const file: OtherBlock = { type: "file", mimeType: "application/pdf", data: "" };
const llm: Llm = async () => ({
  role: "assistant",
  content: [
    file,
    { type: "text", text: "A provider's own fields are allowed.", citations: [] },
    { type: "image_url", image_url: { url: "" } },
    { type: "tool-result", output: {} },
    { type: "html" },
  ],
});
// @ts-expect-error A text block needs its text.
answer.content.push({ type: "text" });

const model = { id: "anthropic/claude-sonnet-4-5", contextWindow: 200_000 };
const sessions = createSessionManager({ dir: "./sessions", model, llm });
createSessionManager({ storage: memoryStorage(), model, llm });
// @ts-expect-error Neither dir nor storage.
createSessionManager({ model, llm });
// @ts-expect-error Both.
createSessionManager({ dir: "./sessions", storage: memoryStorage(), model, llm });

declare const question: UserMessage;
declare const fromProvider: { type: string; [field: string]: unknown };
await sessions.begin("chat", question);
await sessions.begin("chat", { role: "user", content: [fromProvider, { type: "title" }] });
await sessions.open("chat").append({ role: "toolResult", toolCallId: "1", content: [fromProvider] });
await sessions.open("chat").record({ role: "assistant", content: [fromProvider] });
// @ts-expect-error An answer cannot start a turn.
await sessions.turn("chat", answer, () => {});
// @ts-expect-error Nor can a tool's result.
await sessions.begin("chat", { role: "toolResult", toolCallId: "1", content: "" });
// @ts-expect-error Nor can an answer be received.
await sessions.receive("chat", answer);
