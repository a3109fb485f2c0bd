export { type OpenaiClient, type OpenaiLlmOptions, openaiLlm } from "./openai-llm.js";
export { type OpenaiResponsesClient, type OpenaiResponsesLlmOptions, openaiResponsesLlm } from "./responses-llm.js";
