export { cleanUpImages, type PruneOptions, pruneToolResults } from "./prune-messages.js";
