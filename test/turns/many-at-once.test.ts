import { expect, it } from "vitest";
import { createSessionManager, memoryStorage } from "../../src/index.js";

const model = { id: "test/model", contextWindow: 2000 };
const open = (tokenCounter = (text: string) => text.length) =>
  createSessionManager({ storage: memoryStorage(), model, llm: "offline", tokenCounter });

it("keeps count through a run of pins that are added, replaced, repeated and removed", async () => {
  const sessions = open();
  const session = sessions.open("chat");
  const text = (letter: string) => letter.repeat(500);
  for (const name of ["a", "b", "c"]) await session.pin(text(name), { name });
  await expect(session.pin(text("d"), { name: "d" })).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  await session.pin(text("x"), { name: "a" });
  const { length } = await session.history();
  await session.pin(text("x"), { name: "a" });
  expect(await session.history()).toHaveLength(length);
  await session.unpin("b");
  await session.pin(text("b"), { name: "b" });
  await expect(session.pin(text("d"), { name: "d" })).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  expect((await session.status()).pins.map(({ text }) => text[0])).toEqual(["c", "x", "b"]);
  await sessions.close();
});

it("counts each pin of a long run once", async () => {
  let counts = 0;
  const sessions = open(() => ++counts && 1);
  for (let at = 0; at < 100; at++) await sessions.open("chat").pin(`Fact ${at}`);
  expect(counts).toBeLessThan(110);
  await sessions.close();
});

it("names each result after its call, in the latest answer or an earlier one", async () => {
  const sessions = open();
  const session = sessions.open("chat");
  const call = (id: string) => ({ type: "toolCall", id, name: `tool_${id}`, arguments: {} });
  await session.append({ role: "assistant", content: [call("a")] });
  await session.append({ role: "assistant", content: [call("b"), call("c")] });
  for (const toolCallId of ["c", "a", "b"]) await session.append({ role: "toolResult", toolCallId, content: "ok" });
  expect((await session.history()).slice(2)).toMatchObject(
    ["tool_c", "tool_a", "tool_b"].map((toolName) => ({ message: { toolName } })),
  );
  await sessions.close();
});
