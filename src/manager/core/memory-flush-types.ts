import type { ModelMessage } from "../../transcript/message.js";

/** What a host needs to run a flush with its own agent. */
export interface MemoryFlushRequest {
  key: string;
  /** `memoryFlush.model`, or else the session's. */
  model: string;
  /** The session's system prompt, then the flush's. */
  system: string;
  prompt: string;
  /** The conversation as plain text that fits `model`. The last message ends with `prompt` already. */
  messages: ModelMessage[];
  /** The day's file, relative to the workspace. */
  file: string;
  /** Its absolute path, if there is a workspace. It may not exist yet. */
  path: string | undefined;
  /** Adds notes to that file, and changes nothing that is there. It needs a workspace. */
  append(notes: string): Promise<void>;
  /** Aborts at the deadline, or with the caller's signal. */
  signal: AbortSignal;
}

/** It is waited for. What it returns is ignored, and what it throws is reported but fails nothing. */
export type MemoryFlush = (request: MemoryFlushRequest) => unknown;

/** Why a memory flush did not run. */
export type MemoryFlushSkip = "disabled" | "host-owned" | "workspace-access" | "no-workspace" | "no-room";

/** How a session's memory flush ended. */
export type MemoryFlushEvent = { key: string } & (
  | {
      outcome: "done";
      /** The file that notes were appended to, if any were. */
      path?: string;
    }
  | { outcome: "failed"; error: unknown }
  | { outcome: "skipped"; reason: MemoryFlushSkip }
);
