export type { ImportOptions, ImportReport } from "./core/types.js";
export { type ImportMessagesOptions, importMessages } from "./messages/import-messages.js";
export { importOpenClaw } from "./openclaw/import-openclaw.js";
export { type ImportPiOptions, importPi } from "./pi.js";
