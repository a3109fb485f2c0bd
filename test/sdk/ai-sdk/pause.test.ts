import { anthropic } from "@ai-sdk/anthropic";
import { expect, test } from "vitest";
import { claude, served } from "./providers.js";
import { stage, text } from "./stage.js";

const search = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "sleet" } };
const found = { type: "web_search_tool_result", tool_use_id: search.id, content: [] };

function streamed({ content, stop_reason, usage }: ReturnType<typeof claude>): Response {
  const blocks = content.flatMap((block, index) => {
    const { type, text: words, content: summary } = block as Record<string, unknown>;
    const delta =
      type === "text"
        ? { type: "text_delta", text: words }
        : type === "compaction" && { type: "compaction_delta", content: summary };
    return [
      { type: "content_block_start", index, content_block: delta ? { type, text: "", content: null } : block },
      ...(delta ? [{ type: "content_block_delta", index, delta }] : []),
      { type: "content_block_stop", index },
    ];
  });
  const events = [
    { type: "message_start", message: { id: "m", usage } },
    ...blocks,
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];
  return new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
}

test.each([false, true])("a paused answer is resumed within one step of the SDK, streaming: %s", async (stream) => {
  const replies = [claude([text("Looking. "), search], { stop_reason: "pause_turn" }), claude([found, text("Sleet.")])];
  const { model, body } = served("anthropic", stream ? replies.map(streamed) : replies);
  const { say, errors } = stage(stream, [], { id: "anthropic/claude-sonnet-4-5" });
  const result = await say("Weather?", { model, tools: { web_search: anthropic.tools.webSearch_20250305() } });
  expect(errors).toEqual([]);
  expect(body().messages.at(-1)).toMatchObject({ role: "assistant", content: [{ type: "text" }, search] });
  expect(result).toMatchObject({ text: "Looking. Sleet.", usage: { inputTokens: 1800, outputTokens: 4 } });
});

test.each([false, true])(
  "a pause after compaction is resumed, and the summary is not shown, streaming: %s",
  async (stream) => {
    const compaction = { type: "compaction", content: "So far." };
    const replies = [claude([compaction], { stop_reason: "compaction" }), claude([text("Sleet.")])];
    const { model, body } = served("anthropic", stream ? replies.map(streamed) : replies);
    const { say } = stage(stream, [], { id: "anthropic/claude-sonnet-4-5" });
    const edits = [{ type: "compact_20260112", pauseAfterCompaction: true }];
    const result = await say("Weather?", { model, providerOptions: { anthropic: { contextManagement: { edits } } } });
    expect(body().messages.at(-1)).toEqual({ role: "assistant", content: [compaction] });
    expect(result).toMatchObject({ text: "Sleet.", turn: { text: "Sleet." } });
  },
);
