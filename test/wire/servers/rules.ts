import { z } from "zod";
import { type Part, rule } from "./api.js";

export const cacheControl = z
  .strictObject({ type: z.literal("ephemeral"), ttl: z.enum(["5m", "1h"]).optional() })
  .nullish();
export const lifeOf = (mark?: { ttl?: "5m" | "1h" } | null): Part["mark"] => (mark ? (mark.ttl ?? "5m") : undefined);
export const notBlank = z.string().regex(/\S/, "text content blocks must contain non-whitespace text");
export const toolName = z.string().regex(/^[\w-]{1,64}$/);
export const geminiToolName = z.string().regex(/^[a-zA-Z_][\w.:-]{0,127}$/);
export const jsonObject = z.record(z.string(), z.unknown());

/** Each call has one result, before anything else is said. */
export function checkPairs(parts: Part[]): void {
  const [open, seen] = [new Set<string | undefined>(), new Set<string | undefined>()];
  for (const [at, { kind, role, id }] of parts.entries()) {
    const movesOn = role === "user" || (role === "assistant" && parts[at - 1]?.role !== "assistant");
    rule(!movesOn || open.size === 0, `Calls without results directly after: ${[...open]}`);
    if (kind === "result") rule(open.delete(id), `A result without its call: ${id}`);
    if (kind !== "call") continue;
    rule(!seen.has(id), `Call ids must be unique: ${id}`);
    seen.add(id);
    open.add(id);
  }
  rule(open.size === 0, `Calls without results: ${[...open]}`);
}

/** What has happened since the user last spoke. */
export const currentTurn = (parts: Part[]): Part[] =>
  parts.slice(parts.findLastIndex(({ role }) => role === "user") + 1);

/** A mark for the whole request stands on its last block. */
export function markEnd(parts: Part[], life: Part["mark"]): void {
  if (!life) return;
  const last = parts[parts.length - 1];
  rule((last.mark ?? life) === life, "The request's cache_control and that of its last block differ in ttl");
  last.mark = life;
}

/** Claude's rules, whichever API carries it. `budget` is that of thinking which is `enabled`. */
export function checkClaude(parts: Part[], maxTokens = Infinity, budget?: number): void {
  const marks = parts.flatMap(({ mark }) => mark ?? []);
  rule(marks.length <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks.length}.`);
  rule(!marks.join().includes("5m,1h"), "A ttl='1h' cache_control block must not come after a ttl='5m' one");
  rule(!parts.some(({ kind, mark }) => kind === "thinking" && mark), "Thinking cannot be marked");
  rule(
    parts.every(({ text }) => text.isWellFormed()),
    "The request body is not valid JSON: no low surrogate",
  );
  if (budget === undefined) return;
  rule(budget >= 1024, "thinking.budget_tokens: Input should be greater than or equal to 1024");
  rule(maxTokens > budget, "`max_tokens` must be greater than `thinking.budget_tokens`");
  const loop = currentTurn(parts).filter(({ kind }) => kind !== "compaction");
  rule(
    !loop.some(({ kind }) => kind === "result") || loop[0].kind === "thinking",
    "When `thinking` is enabled, a final `assistant` message must start with a thinking block",
  );
}

export const SKIP_SIGNATURE = "skip_thought_signature_validator";

/** Gemini 3 checks the first call of each step of the current turn. */
export function checkCallSignatures(parts: Part[]): void {
  const turn = currentTurn(parts);
  for (const [at, { kind, signature }] of turn.entries())
    if (kind === "call" && turn[at - 1]?.kind !== "call")
      rule(signature, "Function call is missing a thought_signature in functionCall parts.");
}
