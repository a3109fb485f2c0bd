import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ConfigInput, MemoryFlushEvent } from "threadkeep";
import { type Script, scriptedLlm, strictProvider } from "threadkeep/testing";
import { cheapCount, exchanges, type HarnessOptions, harness } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

export interface Options extends HarnessOptions {
  notes?: Script;
  flush?: NonNullable<ConfigInput["compaction"]>["memoryFlush"];
  /** The window that the model which writes the notes really has. */
  notesWindow?: number;
}

export const DAY = "2026-01-01.md";

/** The main session, with a workspace and a strict provider that writes the notes. */
export function memoryHarness({ notes = () => "- Likes tea.", flush, notesWindow = 8000, ...options }: Options = {}) {
  const workspace = tempDir();
  const writer = scriptedLlm(notes);
  const strict = strictProvider({ contextWindow: notesWindow, countTokens: cheapCount, reply: writer });
  const kit = harness({
    workspace,
    summarise: (request) => (request.purpose === "memory" ? strict(request) : "A good summary."),
    ...options,
    compaction: { memoryFlush: flush, ...options.compaction },
    config: { session: { reset: { timeZone: "UTC" } }, ...options.config },
  });
  const flushes: MemoryFlushEvent[] = [];
  kit.sessions.on("memory_flush", (event) => flushes.push(event));
  const session = kit.sessions.open({ main: true });
  const path = join(workspace, "memory", DAY);
  return {
    ...kit,
    session,
    workspace,
    path,
    flushes,
    strict,
    asked: writer.requests,
    saved: () => readFileSync(path, "utf8"),
    say: (text: string, step = {}) => kit.sessions.turn({ main: true }, text, (turn) => turn.step(kit.provider, step)),
    async compact(which = session) {
      await which.append(exchanges(2, 100));
      return which.compact();
    },
  };
}
