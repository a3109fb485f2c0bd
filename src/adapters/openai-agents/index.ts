export { agentsLlm } from "./agents-llm.js";
export { recallTools } from "./recall-tools.js";
export type { RunOptions } from "./run-link.js";
export { threadkeepModel, threadkeepProvider } from "./threadkeep-model.js";
export { type AgentTurnResult, ThreadkeepSession } from "./threadkeep-session.js";
