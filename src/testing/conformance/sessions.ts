import assert from "node:assert/strict";
import { createSessionManager, type SessionManager } from "../../index.js";
import type { Storage } from "../../storage/storage.js";
import { textOf } from "../../transcript/message.js";
import type { Checks } from "./check.js";

const managerOn = (storage: Storage): SessionManager =>
  createSessionManager({
    storage,
    model: { id: "test/model", contextWindow: 100_000 },
    llm: "offline",
    tokenCounter: (text) => text.length,
  });

export const sessionChecks: Checks = {
  async "two managers take turns in one conversation, and both see its reset"(one, other) {
    const [first, second] = [managerOn(one), managerOn(other)];
    const say = (manager: SessionManager, text: string): Promise<unknown> =>
      manager.turn(
        "chat",
        text,
        async (session) => void (await session.append({ role: "assistant", content: `re: ${text}` })),
      );
    const heard = async (): Promise<string[]> => (await second.open("chat").context()).messages.map(textOf);
    await say(first, "one");
    await say(second, "two");
    await say(first, "three");
    assert.deepEqual(await heard(), ["one", "re: one", "two", "re: two", "three", "re: three"]);
    await first.reset("chat");
    await say(first, "afresh");
    assert.deepEqual(await heard(), ["afresh", "re: afresh"]);
    await Promise.all([first.close(), second.close()]);
  },
};
