import type { ConfigInput } from "threadkeep";
import type { HarnessOptions } from "../support/harness.js";
import { HOUR, lifecycle } from "../support/lifecycle.js";

export const DAY = 24 * HOUR;

type Limits = NonNullable<ConfigInput["session"]>["maintenance"];

/** A manager whose clock agrees with the files' times, with short ways to fill and look at its store. */
export function maintained(maintenance: Limits = {}, options: HarnessOptions = {}) {
  const kit = lifecycle({ maintenance }, options);
  const { storage, clock } = kit;
  clock.set(Date.now());
  const header = (id: string, key?: string) => JSON.stringify({ type: "session", version: 3, id, threadkeep: { key } });
  return {
    ...kit,
    header,
    /** A turn, and the maintenance that follows it. */
    async send(...call: Parameters<typeof kit.send>) {
      const result = await kit.send(...call);
      await kit.sessions.settle();
      return result;
    },
    /** Stores a session without waking maintenance. Its id is the last part of its key. */
    async seed(key: string, age = 0, bytes = 0, fields = {}) {
      const sessionId = key.split(":").at(-1) ?? "";
      await storage.appendLog(`${sessionId}.jsonl`, [header(sessionId, key) + " ".repeat(bytes)]);
      await storage.updateRow(key, () => ({ sessionId, updatedAt: clock.now() - age, ...fields }));
    },
    keys: async () => (await storage.listRows()).map(([key]) => key).sort(),
    logs: async () => (await storage.listLogs()).map(({ name }) => name.replace(/\.\d{4}-.*Z$/, "")).sort(),
    lock: (key: string) => storage.lock(key, { acquireTimeoutMs: 0, staleMs: HOUR }),
  };
}
