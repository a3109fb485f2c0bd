import { type Model, type ModelSettings, NoopTrace, withTrace } from "@openai/agents";
import { type Llm, toolCallsOf } from "../../index.js";
import { NO_PARAMETERS } from "../shared/request-parts.js";
import { callModel, type ModelCall } from "./call-model.js";
import { nameOf, requireNamed } from "./model-name.js";
import { toItems } from "./to-items.js";

/** An `Llm` over any model of the Agents SDK, or a function from the configured id to one, for summaries. Its calls are not traced. */
export function agentsLlm(given: Model | ((id: string) => Model | Promise<Model>), settings: ModelSettings = {}): Llm {
  return async (asked) => {
    const { system, messages, tools = [], maxTokens = settings.maxTokens, signal } = asked;
    if (typeof given !== "function") requireNamed(asked, nameOf(given));
    const model = typeof given === "function" ? await given(asked.model) : given;
    const request: ModelCall<unknown>["request"] = {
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
      const { answer } = await withTrace(new NoopTrace(), () =>
        callModel({ model, request, prepared: asked, send: (sent) => model.getResponse(sent) }),
      );
      return { stopReason: toolCallsOf(answer).length > 0 ? "toolUse" : "stop", ...answer };
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    }
  };
}
