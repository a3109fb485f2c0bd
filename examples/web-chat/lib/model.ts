import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { standIn } from "./stand-in";

const { MODEL_BASE_URL, MODEL_ID, MODEL_API_KEY, MODEL_CONTEXT_WINDOW } = process.env;
if (MODEL_BASE_URL && !MODEL_ID) throw new Error("MODEL_BASE_URL is set, so set MODEL_ID to the model's name too.");

export const isStandIn = !MODEL_BASE_URL;

/** The stand-in's window is small, so that a compaction is only a few long answers away. */
export const contextWindow = Number(MODEL_CONTEXT_WINDOW || (isStandIn ? 8_000 : 128_000));

const server = MODEL_BASE_URL
  ? { baseURL: MODEL_BASE_URL, apiKey: MODEL_API_KEY }
  : { baseURL: "http://stand-in.invalid", fetch: standIn };

export const model = createOpenAICompatible({ name: "chat", includeUsage: true, ...server })(
  (MODEL_BASE_URL && MODEL_ID) || "stand-in",
);
