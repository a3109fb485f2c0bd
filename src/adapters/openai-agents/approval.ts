import { RunContext, type Tool, tool } from "@openai/agents";

const NO_PARAMETERS = { type: "object" as const, properties: {}, required: [], additionalProperties: false as const };

/** The SDK turns a fixed `needsApproval` into a function, which only its source tells apart from the host's own. */
const FIXED_POLICY = String(
  tool({ name: "fixed", description: "", parameters: NO_PARAMETERS, execute: () => "" }).needsApproval,
);

/**
 * Whether a call may be held for approval. An answer is stored before the SDK decides that, and the host's own
 * predicate is never asked twice, since it might say yes only once.
 */
export async function mayNeedApproval(called: Tool | undefined): Promise<boolean> {
  if (!called || !("needsApproval" in called)) return false;
  if (called.type !== "function" || String(called.needsApproval) !== FIXED_POLICY) return true;
  return called.needsApproval(new RunContext(), undefined as never);
}
