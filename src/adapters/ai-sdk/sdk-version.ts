import ai from "ai/package.json" with { type: "json" };
import { requireSdks } from "../shared/require-sdk.js";

/** The build calls this wherever the adapter imports the SDK. See `scripts/checked-imports.ts`. */
export function requireServed(imported: Record<string, unknown>): void {
  requireSdks("ai-sdk", [{ name: "ai", installed: ai.version, oldest: [7, 0] }], imported);
}
