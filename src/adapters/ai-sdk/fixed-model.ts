import { simulateStreamingMiddleware, wrapLanguageModel } from "ai";
import type { Model } from "./sdk-types.js";

/** Says `text` without any call, so that the reply to a command reaches the host as any other result does. */
export function fixedModel(text: string): Model {
  const model: Omit<Model, "doStream"> = {
    specificationVersion: "v4",
    provider: "threadkeep",
    modelId: "none",
    supportedUrls: { "*/*": [/^/] },
    doGenerate: async () => ({
      content: text ? [{ type: "text", text }] : [],
      finishReason: { unified: "stop", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    }),
  };
  return wrapLanguageModel({ model: model as Model, middleware: simulateStreamingMiddleware() });
}
