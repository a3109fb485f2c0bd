import type { SessionManager, SessionStatus } from "threadkeep";
import type { StrictProviderStats } from "threadkeep/testing";

export interface Setting {
  dir: string;
  contextWindow: number;
}

const BAR_WIDTH = 40;

/** Conversation text could hold a terminal's escape codes. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "\uFFFD");
}

export function showContext(label: string, { tokens, contextWindow }: SessionStatus): void {
  const filled = Math.min(BAR_WIDTH, Math.round((tokens / contextWindow) * BAR_WIDTH));
  console.log(`${label.padEnd(9)} ${"█".repeat(filled).padEnd(BAR_WIDTH, "·")} ${tokens} / ${contextWindow}`);
}

export function showWork(sessions: SessionManager): void {
  const note = (text: string): void => console.log(`${"".padEnd(9)} ↳ ${text}`);
  sessions.on("after_compaction", ({ messageCount, tokensBefore, tokensAfter }) =>
    note(`compacted ${messageCount} messages: ${tokensBefore} → ${tokensAfter} tokens`),
  );
  sessions.on("fit", ({ route, tokensBefore, tokensAfter }) => {
    if (route.startsWith("shorten")) note(`shortened oversized output: ${tokensBefore} → ${tokensAfter} tokens`);
  });
  sessions.on("overflow", ({ attempt }) => note(`the server refused the request; recovery ${attempt}`));
}

export function showTotals(
  { accepted, refusedForSize, invalid }: StrictProviderStats,
  { compactionCount }: SessionStatus,
): void {
  console.log(
    `\n${accepted} requests, ${refusedForSize} refused for size, ${invalid} invalid, ${compactionCount} compactions.`,
  );
}
