import core from "@langchain/core/package.json" with { type: "json" };
import langchain from "langchain/package.json" with { type: "json" };
import { requireSdks, type Sdk } from "../shared/require-sdk.js";

/** The build calls this wherever the adapter imports the SDK. See `scripts/checked-imports.ts`. */
export function requireServed(imported: Record<string, unknown>): void {
  const sdks: Sdk[] = [
    { name: "langchain", installed: langchain.version, oldest: [1, 6] },
    { name: "@langchain/core", installed: core.version, oldest: [1, 5] },
  ];
  requireSdks("langchain", sdks, imported);
}
