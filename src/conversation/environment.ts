import type { FairShare } from "../shared/fair-share.js";
import type { Storage } from "../storage/storage.js";
import type { IsLinked } from "../store/owner.js";

/** `console` and most logging libraries fit. */
export interface Logger {
  info?(message: string): void;
  warn?(message: string): void;
}

/** All that this folder knows of the manager that it serves. */
export interface Environment {
  storage: Storage;
  isLinked: IsLinked;
  now(): number;
  logger: Logger;
  fairShare: FairShare;
  /** The host's way to stay alive after a reply. */
  waitUntil: ((work: Promise<void>) => void) | undefined;
  writeLock: { acquireTimeoutMs: number; staleMs: number; maxHoldMs: number };
  /** The folder that new transcripts name in their header. */
  cwd(): string;
  onDamage(damage: { key: string; transcript: string; problem: string }): void;
}

/** For a warning about work that is done already, which a broken logger must not make look failed. */
export function warn(logger: Logger, message: string): void {
  try {
    logger.warn?.(message);
  } catch {
    // There is nowhere left to report it.
  }
}
