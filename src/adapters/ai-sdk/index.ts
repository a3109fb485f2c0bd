export { type AiSdkLlmOptions, aiSdkLlm } from "./ai-sdk-llm.js";
export { recallTools } from "./recall-tools.js";
export type { AiSdkTurnOptions } from "./run-turn.js";
export { generateTurn, streamTurn } from "./turns.js";
