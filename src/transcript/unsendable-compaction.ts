import { ThreadkeepError } from "../shared/error.js";

/** An `Llm` was given a provider's compaction that its API has no place for. The session then sends the originals. */
export class UnsendableCompaction extends ThreadkeepError {
  constructor(model: string) {
    super(
      "INVALID_ARGUMENT",
      `Nothing was sent to ${model}, because the request begins at a compaction that this API or adapter cannot take. Pass this error to session.recover() for a request with the original messages.`,
    );
  }
}

/** A framework may have wrapped the error, once for each of its layers. */
export function isUnsendableCompaction(error: unknown): boolean {
  const seen = new Set<unknown>();
  for (let at = error; at instanceof Error && !seen.has(at); at = at.cause) {
    if (at instanceof UnsendableCompaction) return true;
    seen.add(at);
  }
  return false;
}
