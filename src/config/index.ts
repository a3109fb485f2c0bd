export type * from "./config.js";
export { loadConfig } from "./load-config.js";
export { type ResolvedConfig, resolveConfig } from "./resolve-config.js";
