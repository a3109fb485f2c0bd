export { type OpenaiClient, type OpenaiLlmOptions, openaiLlm } from "./openai-llm.js";
