import { textOf } from "threadkeep";
import { expect, test } from "vitest";
import { chat, claude, gemini, response, said, served } from "./providers.js";
import { stage, text } from "./stage.js";

const search = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "sleet" } };
const found = { type: "web_search_tool_result", tool_use_id: search.id, content: [] };
const pass = (type: string, input_tokens: number) => ({
  type,
  input_tokens,
  output_tokens: 5,
  cache_read_input_tokens: 100,
});
const compacting = { anthropic: { contextManagement: { edits: [{ type: "compact_20260112" }] } } };
const cleared = { type: "clear_tool_uses_20250919", cleared_tool_uses: 3, cleared_input_tokens: 5000 };

test.each([
  [
    "passes",
    "anthropic",
    claude(undefined, { usage: { ...pass("", 20), iterations: [pass("compaction", 9000), pass("message", 20)] } }),
    { input: 9020, output: 10, cacheRead: 200, prompt: 120 },
  ],
  ["a search", "anthropic", claude([search, found, text("Ok.")]), { input: 900, prompt: 0 }],
  ["an edit", "anthropic", claude(undefined, { context_management: { applied_edits: [cleared] } }), { prompt: 900 }],
  ["a search", "google", gemini(undefined, { toolUsePromptTokenCount: 5000 }), { input: 5900, prompt: 900 }],
  [
    "a compaction",
    "responses",
    response([{ type: "compaction", id: "c", encrypted_content: "x" }, said]),
    { prompt: 0 },
  ],
  ["a price", "openrouter", chat({}, { cost: 0.25 }), { cost: { total: 0.25 } }],
] as const)("usage with %s on %s", async (_, provider, reply, usage) => {
  const { ask } = served(provider, [reply]);
  expect((await ask({})).usage).toMatchObject(usage);
  expect(Object.keys((await ask({})).usage ?? {})).toEqual(["input", "output", "cacheRead", "cacheWrite"]);
});

test("Claude's compaction is no part of the reply, and goes back as the API takes it", async () => {
  const compaction = { type: "compaction", content: "So far." };
  const { ask, body } = served("anthropic", [claude([compaction, text("Ok.")])]);
  const answer = await ask({}, { providerOptions: compacting });
  expect(textOf(answer)).toBe("Ok.");
  const messages = [{ role: "user", content: "Go." } as const, answer, { role: "user", content: "And?" } as const];
  for (const purpose of ["reply", "summary"] as const) {
    await ask({ messages, purpose }, { providerOptions: compacting });
    expect(JSON.stringify(body().messages)).toContain(JSON.stringify(compaction));
  }
  await ask({ messages });
  expect(JSON.stringify(body().messages)).toContain(JSON.stringify(text("So far.")));
});

test("OpenAI's compaction goes back in full", async () => {
  const item = { type: "compaction", id: "cmp_1", encrypted_content: "x" };
  const { model, body } = served("responses", [response([item, said])]);
  const { say } = stage(false);
  for (const words of ["One.", "Two."]) await say(words, { model });
  expect(body().input).toContainEqual(item);
});

test.each(["anthropic", "responses", "chat", "openrouter"] as const)(
  "%s: a summary call has no tool parameters",
  async (provider) => {
    const { ask, sent } = served(provider);
    const providerOptions = {
      anthropic: { ...compacting.anthropic, mcpServers: [{ type: "url", name: "a", url: "https://mcp.invalid" }] },
      openai: { parallelToolCalls: false, contextManagement: [{ type: "compaction", compactThreshold: 9000 }] },
      openrouter: { parallel_tool_calls: false },
    };
    const responseFormat = { type: "json", schema: { type: "object" } } as const;
    const parameters = /tool|mcp|context_management|json_schema/;
    await ask({}, { providerOptions, responseFormat });
    expect(sent()).toMatch(parameters);
    await ask({ purpose: "summary" }, { providerOptions, responseFormat, toolChoice: { type: "required" } });
    expect(sent()).not.toMatch(parameters);
  },
);
