export type { MemoryNote, MessageFacts, Recalled, RecallOptions, SearchHit, SearchOptions } from "./original.js";
export { type RecallSession, recallTools, runRecallTool } from "./tools.js";
