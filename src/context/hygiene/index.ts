export { makeValid } from "./make-valid.js";
export type { HygieneRules } from "./rules.js";
export { hygieneRulesFor } from "./rules-for.js";
