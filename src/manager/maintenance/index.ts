export type { CleanupReport, DiskBudgetReport } from "../../store/maintenance/report.js";
export type { CleanupOptions } from "./cleanup-options.js";
