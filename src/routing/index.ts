export { type KeyKind, type ParsedKey, parseSessionKey } from "../store/parse-key.js";
export { sessionKeyFor } from "./resolve-target.js";
export type { Id, KeyOptions, Route, Target } from "./target.js";
