export { type AiSdkLlmOptions, aiSdkLlm } from "./ai-sdk-llm.js";
export { type ChatSettings, type ChatWriter, chatResponse } from "./chat/chat-response.js";
export { importUIMessages } from "./chat/import-messages.js";
export { type StoredUIMessage, toUIMessages } from "./chat/to-ui-messages.js";
export { recallTools } from "./recall-tools.js";
export type { AiSdkTurnOptions } from "./run-turn.js";
export { generateTurn, streamTurn } from "./turns.js";
