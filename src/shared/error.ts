/** Why an operation failed. The codes are stable; `docs/errors.md` explains each. */
export type ErrorCode =
  | "INVALID_CONFIG"
  | "INVALID_TARGET"
  | "INVALID_MESSAGE"
  | "INVALID_ARGUMENT"
  | "UNSAFE_ID"
  | "LIMIT_EXCEEDED"
  | "MESSAGE_TOO_LARGE"
  | "CONTEXT_OVERFLOW"
  | "COMPACTION_FAILED"
  | "SESSION_BUSY"
  | "SESSION_LOST"
  | "TURN_DEADLOCK"
  | "TURN_ABORTED"
  | "LOG_CHANGED"
  | "STORE_CORRUPT"
  | "STORAGE_FAILED"
  | "TRANSCRIPT_VERSION"
  | "MANAGER_CLOSED";

/**
 * The one error class. Branch on `code`; the message is for people and says what to do.
 *
 * @example
 * ```ts
 * import { ThreadkeepError } from "threadkeep";
 *
 * try {
 *   await sessions.turn("chat-42", text, (session) => session.step(llm));
 * } catch (error) {
 *   if (!(error instanceof ThreadkeepError) || error.code !== "TURN_ABORTED") throw error;
 * }
 * ```
 */
export class ThreadkeepError extends Error {
  override readonly name: string = "ThreadkeepError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** The message of whatever was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof ThreadkeepError && error.code === code;
}
