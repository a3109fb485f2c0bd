export { type AnthropicClient, type AnthropicLlmOptions, anthropicLlm } from "./anthropic-llm.js";
