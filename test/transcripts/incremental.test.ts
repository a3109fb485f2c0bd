import fc from "fast-check";
import { createSessionManager, type MessageInput, memoryStorage } from "threadkeep";
import { toolCall } from "threadkeep/testing";
import { expect, test } from "vitest";
import { cheapCount } from "../support/harness.js";

const id = fc.constantFrom("a", "b", "c");
const call = fc
  .tuple(id, fc.nat(5))
  .map(([callId, roll]) => ({ ...toolCall("read", {}, callId), awaitingApproval: roll === 0 }));
const message: fc.Arbitrary<MessageInput> = fc.oneof(
  fc.record({ role: fc.constant("user" as const), content: fc.constantFrom("Hello", " ") }),
  fc.record({ role: fc.constant("assistant" as const), content: fc.constantFrom("Fine.", "") }),
  fc.record({
    role: fc.constant("assistant" as const),
    content: fc.array(call, { minLength: 1, maxLength: 2 }),
    stopReason: fc.constantFrom("toolUse" as const, "aborted" as const),
  }),
  {
    weight: 2,
    arbitrary: fc.record({ role: fc.constant("toolResult" as const), toolCallId: id, content: fc.constant("Result") }),
  },
);
const action = fc.oneof({ weight: 8, arbitrary: message }, fc.constantFrom("prepare", "record", "pin", "compact"));

test("a context that was kept up step by step equals one that is read afresh", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(action, { minLength: 10, maxLength: 30 }),
      fc.constantFrom("test/model", "mistral/large"),
      async (actions, modelId) => {
        const options = {
          storage: memoryStorage(),
          model: { id: modelId, contextWindow: 100_000 },
          llm: "offline" as const,
          tokenCounter: cheapCount,
        };
        const session = createSessionManager(options).open("chat");
        for (const [index, next] of actions.entries()) {
          if (next === "prepare") await session.prepare();
          else if (next === "record") await session.record({ role: "assistant", content: "Recorded." });
          else if (next === "pin") await session.pin(`State ${index}`, { name: "state" });
          else if (next === "compact") await session.compact();
          else await session.append(next as MessageInput);
          expect(await session.context()).toEqual(await createSessionManager(options).open("chat").context());
        }
      },
    ),
    { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 60) },
  );
});
