// The SDK's own conversions, which it does not export from `ai`. A copy of them would drift from what the SDK sends.
export {
  convertToLanguageModelPrompt,
  createDefaultDownloadFunction,
  createToolModelOutput,
  mapToolResultOutput,
} from "ai/internal";
