import assert from "node:assert/strict";
import {
  createSessionManager,
  type Llm,
  memoryStorage,
  type SessionManager,
  type TurnResult,
  textOf,
  toolCallsOf,
} from "threadkeep";
import { strictProvider, testClock, toolCall, toolCallAnswer } from "threadkeep/testing";

// The agent under test.
const tools = [{ name: "forecast", description: "The week's weather in a city", parameters: { type: "object" } }];

function ask(sessions: SessionManager, llm: Llm, peer: string, text: string): Promise<TurnResult> {
  return sessions.turn({ channel: "web", peer }, text, async (session) => {
    for (;;) {
      const calls = toolCallsOf(await session.step(llm, { tools }));
      if (calls.length === 0) return;
      await session.append(
        calls.map(({ id }) => ({ role: "toolResult", toolCallId: id, content: "Rain, 9 degrees. ".repeat(80) })),
      );
    }
  });
}

// The test: no files, no network, and a provider that refuses what a real one would. It fits any test runner.
const contextWindow = 4096;
const llm = strictProvider({
  contextWindow,
  reply: ({ messages }) =>
    messages.at(-1)?.role === "toolResult" ? "Take an umbrella." : toolCallAnswer(toolCall("forecast")),
});
const sessions = createSessionManager({
  storage: memoryStorage(),
  model: { id: "test/model", contextWindow },
  llm: "offline",
  now: testClock().now,
});
const contextOf = async (peer: string): Promise<string> =>
  (await sessions.open({ channel: "web", peer }).context()).messages.map(textOf).join("\n");

await ask(sessions, llm, "1", "My trip is TRIP-20931. What is the weather in Bergen?");
for (let day = 0; day < 20; day++) assert.equal((await ask(sessions, llm, "1", "And now?")).text, "Take an umbrella.");
await ask(sessions, llm, "2", "What is the weather in Oslo?");

assert.deepEqual(llm.stats, { accepted: 44, refusedForSize: 0, invalid: 0 });
assert.match(await contextOf("1"), /TRIP-20931/);
assert.doesNotMatch(await contextOf("2"), /TRIP-20931/);
await sessions.close();
console.log("The agent stayed in its window, kept the trip's id, and showed it to no one else.");
