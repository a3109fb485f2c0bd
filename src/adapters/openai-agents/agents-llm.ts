import { type Model, type ModelRequest, type ModelSettings, NoopTrace, withTrace } from "@openai/agents";
import { type Llm, toolCallsOf } from "../../index.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { nameOf, requireNamed } from "./model-name.js";
import { toItems } from "./to-items.js";
import { fromResponse } from "./to-messages.js";

/** An `Llm` over any model of the Agents SDK, or a function from the configured id to one, for summaries. Its calls are not traced. */
export function agentsLlm(given: Model | ((id: string) => Model | Promise<Model>), settings: ModelSettings = {}): Llm {
  return async (asked) => {
    const { system, messages, tools = [], maxTokens = settings.maxTokens, signal } = asked;
    if (typeof given !== "function") requireNamed(asked, nameOf(given));
    const model = typeof given === "function" ? await given(asked.model) : given;
    const request: ModelRequest = {
      systemInstructions: system,
      input: toItems(messages),
      modelSettings: { ...settings, maxTokens },
      tools: tools.map(({ name, description = "", parameters = NO_PARAMETERS }) => ({
        type: "function",
        name,
        description,
        parameters: parameters as never,
        strict: false,
      })),
      handoffs: [],
      outputType: "text",
      tracing: false,
      signal,
    };
    try {
      // The SDK's models refuse to run outside a trace.
      const [answer] = fromResponse(await withTrace(new NoopTrace(), () => model.getResponse(request)));
      return { stopReason: toolCallsOf(answer).length > 0 ? "toolUse" : "stop", ...answer };
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    }
  };
}
