export { textAnswer, toolCall, toolCallAnswer } from "./answers.js";
export type { StrictApi } from "./api-modes.js";
export { type ConformanceCheck, type StorageFixture, storageConformance } from "./conformance/index.js";
export { type Script, type ScriptedAnswer, type ScriptedLlm, type ScriptStep, scriptedLlm } from "./scripted-llm.js";
export {
  type StrictProvider,
  type StrictProviderOptions,
  type StrictProviderStats,
  strictProvider,
} from "./strict-provider.js";
export { type TestClock, testClock } from "./test-clock.js";
