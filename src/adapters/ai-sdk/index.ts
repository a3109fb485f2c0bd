export { type AiSdkLlmOptions, aiSdkLlm } from "./ai-sdk-llm.js";
export type { AiSdkTurnOptions } from "./open-run.js";
export { recallTools } from "./recall-tools.js";
export { generateTurn, streamTurn } from "./turns.js";
