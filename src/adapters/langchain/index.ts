export { fromLangchainMessage } from "./from-langchain-message.js";
export { langchainLlm } from "./langchain-llm.js";
export { type ThreadkeepMiddlewareOptions, threadkeepMiddleware } from "./middleware.js";
export { recallTools } from "./recall-tools.js";
export { toLangchainMessage } from "./to-langchain-message.js";
