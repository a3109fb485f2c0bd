import type { CompactionConfig } from "../config/config.js";
import { sectionInstructions } from "./safeguard.js";

/** What the host asks of every summary, and then of this one. */
export function hostInstructions(
  { customInstructions }: CompactionConfig,
  focus: string | undefined,
): string | undefined {
  return [customInstructions, focus].filter(Boolean).join("\n") || undefined;
}

/** The lines that configuration adds to the built-in summariser's prompt. */
export function promptInstructions(config: CompactionConfig, focus: string | undefined, maxTokens: number): string[] {
  const identifiers = {
    strict: "Copy ids, hashes, URLs and paths exactly.",
    custom: config.identifierInstructions,
    off: undefined,
  };
  return [
    identifiers[config.identifierPolicy],
    ...(config.mode === "safeguard" ? sectionInstructions(maxTokens) : []),
    hostInstructions(config, focus),
  ].flatMap((line) => line || []);
}
