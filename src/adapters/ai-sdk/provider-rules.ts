import { hasReasoning } from "../../context/hygiene/thinking.js";
import { withNeededTools } from "../../context/outgoing.js";
import type { View } from "../../context/view.js";
import { hygieneRulesFor, type LlmRequest, type ModelMessage, makeValid } from "../../index.js";
import { isSameJson } from "../../shared/json.js";
import { pairCalls } from "../../transcript/pairs.js";
import { type Dialect, dialectOf } from "./dialect.js";
import type { Model } from "./sdk-types.js";

const APIS: Partial<Record<Dialect, string>> = {
  anthropic: "anthropic-messages",
  bedrock: "bedrock-converse",
  responses: "openai-responses",
  google: "google-generative-ai",
};

const asData = (rules: object): unknown =>
  JSON.parse(JSON.stringify(rules, (_, value) => (value instanceof RegExp ? String(value) : value)));

/** The session goes by the configured id, which need not tell the API. The SDK's model does, so its rules apply too. */
export function underProviderRules(request: LlmRequest, model: Model): LlmRequest {
  const dialect = dialectOf(model);
  const api = APIS[dialect];
  if (!api && dialect !== "openrouter") return request;
  const id = api ? model.modelId : `openrouter/${model.modelId}`;
  const rules = { ...hygieneRulesFor({ id, api }), model: request.model };
  if (isSameJson(asData(rules), asData(hygieneRulesFor({ id: request.model })))) return request;

  const messages = makeValid(request.messages, rules);
  const { tools } = withNeededTools({ tools: request.tools }, { pairs: pairCalls(messages) } as View, rules);
  const lostThinking = rules.loopBeginsWithThinking && loopThinks(request.messages) && !loopThinks(messages);
  return { ...request, messages, tools, ...(lostThinking && { thinkingDropped: true }) };
}

function loopThinks(messages: readonly ModelMessage[]): boolean {
  const first = messages[messages.findLastIndex(({ role }) => role === "user") + 1];
  return first !== undefined && hasReasoning(first);
}
