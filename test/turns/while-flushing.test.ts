import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { createSessionManager, memoryStorage, type Storage } from "../../src/index.js";

const model = { id: "test/model", contextWindow: 100_000 };

it("does not deliver an answer that was retracted while the turn was being flushed", async () => {
  const inner = memoryStorage();
  let duringFlush: (() => Promise<void>) | undefined;
  const storage: Storage = {
    ...inner,
    async syncLog(name) {
      const work = duringFlush;
      duringFlush = undefined;
      await setImmediate();
      await work?.();
      await inner.syncLog(name);
    },
  };
  const sessions = createSessionManager({ storage, model, llm: "offline" });
  const result = await sessions.turn("chat", "Hello", async (session) => {
    const [id] = await session.append({ role: "assistant", content: "A secret" });
    duringFlush = () => sessions.open("chat").retract(String(id));
  });
  expect(result).toMatchObject({ text: "", deliver: false });
  await sessions.close();
});
