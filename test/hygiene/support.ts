/** A model of each family, by the strict provider's mode for it. */
export const MODELS = {
  anthropic: { id: "anthropic/claude-opus-5-5" },
  "openai-chat": { id: "openai/gpt-4.1" },
  "openai-responses": { id: "openai/gpt-5.1", api: "openai-responses" },
  gemini: { id: "google/gemini-3-pro" },
  bedrock: { id: "amazon-bedrock/us.anthropic.claude-opus-5-5-v1:0" },
  mistral: { id: "mistral/mistral-large" },
  alternating: { id: "ollama/gemma3" },
};

export const APIS = Object.keys(MODELS);

export const modeOf = (api) => ({ api, think: true, bindThinking: MODELS[api].id.includes("claude") });
