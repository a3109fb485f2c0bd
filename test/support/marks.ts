import { expect } from "vitest";

/** The name of the log that says for ten minutes that a chat has ended. */
export const ENDING_MARK = expect.stringMatching(/^ended-[0-9a-f]{32}\.jsonl\.mark$/);
