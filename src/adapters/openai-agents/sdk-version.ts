import * as agents from "@openai/agents";
import { requireSdks } from "../shared/require-sdk.js";

/** The build calls this wherever the adapter imports the SDK. See `scripts/checked-imports.ts`. */
export function requireServed(imported: Record<string, unknown>): void {
  requireSdks("openai-agents", [{ name: "@openai/agents", installed: installed(), oldest: [0, 20] }], imported);
}

/** The package exports neither its version nor its package.json. It tells only a transport's subclasses, in a header. */
function installed(): string | undefined {
  const { realtime } = agents as Partial<typeof agents>;
  const transport = realtime?.OpenAIRealtimeWebSocket?.prototype as
    | { getCommonRequestHeaders?(): Record<string, string> }
    | undefined;
  return transport?.getCommonRequestHeaders?.()["User-Agent"]?.match(/\d+\.\d+\.\S+/)?.[0];
}
