import fc from "fast-check";
import { hygieneRulesFor, makeValid, toolCallsOf } from "threadkeep";
import { strictProvider, textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { cheapCount, harness, image } from "../support/harness.js";
import { APIS, MODELS } from "./support.js";

const user = { role: "user", content: "Hi" };
const result = (toolCallId) => ({ role: "toolResult", toolCallId, content: [{ type: "text", text: "Done" }] });
const round = (id) => [user, toolCallAnswer(toolCall("read", {}, id)), result(id)];
const send = (api, messages, rest = {}) =>
  strictProvider({ api, contextWindow: 1e6, countTokens: cheapCount })({ model: MODELS[api].id, messages, ...rest });

const id = fc.constantFrom("", "a", "a_1", "call_1|fc_1", "call_1|fc_2", "x".repeat(70), "f.read:0", "abcDEF123");
const block = fc.oneof(
  id.map((one) => toolCall("read", {}, one)),
  fc.constantFrom("", " ", "Text", "\ud83d").map((text) => ({ type: "text", text })),
  fc.constantFrom(
    { type: "thinking", thinking: "Hm" },
    { type: "thinking", thinking: "", thinkingSignature: "theirs" },
  ),
);
const exchange = fc.oneof(
  fc.constantFrom([user], [{ role: "user", content: " " }], [result("orphan")]),
  fc
    .tuple(fc.array(block, { maxLength: 4 }), fc.constantFrom("stop", "aborted"), fc.nat(4))
    .map(([content, stopReason, n]) => {
      const answer = { role: "assistant", content, stopReason, provider: "other", model: "other" };
      return [
        answer,
        ...toolCallsOf(answer)
          .slice(0, n)
          .map((call) => result(call.id)),
      ];
    }),
);

describe.each(APIS)("the rules for %s", (api) => {
  test("make any history valid, and a longer one begins the same", async () => {
    const rules = hygieneRulesFor(MODELS[api]);
    const property = fc.asyncProperty(fc.array(exchange, { maxLength: 10 }), fc.nat(10), async (exchanges, cut) => {
      const whole = makeValid([...exchanges.flat(), user], rules);
      await send(api, whole, { tools: [{ name: "read" }] });
      // Every call of an open round is settled by then, so nothing later can change it.
      const start = makeValid(exchanges.slice(0, cut).flat(), rules);
      expect(whole.slice(0, start.length)).toEqual(start);
    });
    await fc.assert(property, { seed: 3, numRuns: 200 });
  });

  test("leave unknown blocks and metadata alone", () => {
    const content = [
      { type: "server_tool_use", id: "s.1" },
      { type: "text", text: "Hi", providerOptions: { a: 1 } },
    ];
    const history = [user, { role: "assistant", content, responseId: "r", provider: "other" }];
    expect(makeValid(history, hygieneRulesFor(MODELS[api]))).toEqual(history);
  });
});

test.each([
  ["anthropic", round("a.b"), /call id/],
  ["anthropic", [user, { role: "assistant", content: [{ type: "thinking", thinking: "Hm" }] }, user], /signature/],
  ["openai-chat", round("x".repeat(41)), /call id/],
  ["openai-responses", round("call_1|fc_1"), /required reasoning/],
  ["gemini", round("a"), /thought_signature/],
  ["bedrock", round("a"), /toolConfig/],
  ["mistral", round("a"), /call id/],
  ["mistral", [...round("abcDEF123"), user], /role user after role toolResult/],
  ["alternating", [user, textAnswer("A"), user, user], /role user after role user/],
])(
  "the strict %s provider refuses a raw history that a session gets through (%#)",
  async (api, messages, complaint) => {
    await expect(send(api, messages)).rejects.toThrow(complaint);
    const { session, provider } = harness({ model: { ...MODELS[api], contextWindow: 8000 }, provider: { api } });
    await session.append(messages);
    await session.step(provider);
    expect(provider.stats).toMatchObject({ accepted: 1, invalid: 0 });
  },
);

test.each([
  [{ id: "OpenRouter/mistralai/mistral-large", api: "openai-completions" }, { maxImages: 8 }],
  [{ id: "openrouter/anthropic/claude-opus-5.5" }, { thinking: "signed", thinkingBindsPrefix: true }],
  [{ id: "google-vertex/claude-sonnet-4-5@20250929" }, { thinking: "signed", maxRequestBytes: 30e6 }],
  [{ id: "bedrock/anthropic.claude-fable-5-1" }, { thinkingBindsPrefix: true, needsTools: true }],
  [{ id: "anthropic/claude-opus-5-20260601" }, { thinkingBindsPrefix: false }],
  [
    { id: "proxy/house", api: "bedrock-converse-stream", maxImages: 3 },
    { needsTools: true, maxImages: 3 },
  ],
  [{ id: "acme/small" }, { thinking: "all", noUserAfter: [] }],
])("the rules for %j", (model, expected) => {
  expect(hygieneRulesFor(model)).toMatchObject(expected);
});

test("a family's limit on images is kept without a refusal", async () => {
  const { say, provider } = harness({
    window: 1e6,
    model: { ...MODELS.mistral, contextWindow: 1e6 },
    provider: { api: "mistral" },
  });
  for (let turn = 0; turn < 20; turn++) await say({ role: "user", content: [image(40)] });
  expect(provider.stats).toEqual({ accepted: 20, refusedForSize: 0, invalid: 0 });
});

test("makeValid takes an answer whose content is a string, as a file may hold it", () => {
  const messages = [user, { role: "assistant", content: "Hello" }];
  expect(makeValid(messages)).toEqual(messages);
});

const HALF = "\ud83d";
const called = (call, rest = {}) => [
  user,
  toolCallAnswer({ ...toolCall("read", {}, "a"), ...call }),
  { ...result("a"), ...rest },
];

test.each([
  ["a plain message", [{ role: "user", content: HALF }]],
  ["a later block", [{ role: "user", content: [image(4), { type: "text", text: HALF }] }]],
  ["a provider's own block", [{ role: "user", content: [{ type: "document", source: { data: HALF } }] }]],
  ["an argument", called({ arguments: { model: [{ role: HALF }] } })],
  ["the name of an argument", called({ arguments: { [HALF]: 1 } })],
  ["a result's text", called({}, { content: [{ type: "text", text: HALF }] })],
  ["a field that a host added", called({}, { providerOptions: { note: HALF } })],
])("half a character in %s is repaired", (_, messages) => {
  const sent = JSON.stringify(makeValid(messages));
  expect(sent).toContain("\ufffd");
  expect(sent).not.toContain("\\ud83d");
});
