import { readdirSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import type { Contender } from "../table/contender.js";

export const contender: Contender = {
  async copyHistory(dir, entries) {
    const session = SessionManager.create(dir, dir);
    const ids = new Map<string, string>();
    for (const entry of entries) {
      if (entry.type === "message") ids.set(entry.id, session.appendMessage(entry.message));
      else session.appendCompaction(entry.summary, ids.get(entry.firstKeptEntryId), entry.tokensBefore);
    }
  },

  async resume(dir) {
    const [file = ""] = readdirSync(dir);
    const { messages } = SessionManager.open(join(dir, file)).buildSessionContext();
    // Its summary is a message with a role of its own.
    const [first] = messages;
    if (first.role === "compactionSummary") messages[0] = { role: "user", content: first.summary };
    return { messages, close: async () => {} };
  },

  async appending(dir, run) {
    const session = SessionManager.create(dir, dir);
    await run((message) => session.appendMessage(message));
  },
};
