import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { streamTurn } from "threadkeep/ai-sdk";
import { expect, test } from "vitest";
import { filler } from "../../support/harness.js";
import { call, finish, OVERFLOW, stage, text } from "./stage.js";

const start = { type: "text-start", id: "t" };
const delta = (words: string) => ({ type: "text-delta", id: "t", delta: words });
const end = [
  { type: "text-end", id: "t" },
  { type: "finish", ...finish },
];
const overflow = { type: "error", error: OVERFLOW };
const streaming = (...streams: object[][]) =>
  new MockLanguageModelV4({
    doStream: async () => ({ stream: simulateReadableStream({ chunks: streams.shift() as never[] }) }),
  });
const stalling = () =>
  new MockLanguageModelV4({
    doStream: async () => ({
      stream: new ReadableStream({
        start: (controller) => [start, delta("Half")].map((part) => controller.enqueue(part as never)),
      }),
    }),
  });

test("an overflow inside the stream, before any text, is retried and never reaches onError", async () => {
  const { say, errors } = stage(true, [[text(filler(9000))]]);
  await say("One.");
  const model = streaming([start, delta(""), overflow], [start, delta("Fits."), ...end]);
  expect((await say("Two.", { model })).text).toBe("Fits.");
  expect(errors).toEqual([]);
});

test("an overflow after text is not retried, and the text is kept", async () => {
  const { say, errors, stored } = stage(true, [[text(filler(9000))]]);
  await say("One.");
  const model = streaming([start, delta("Half"), overflow]);
  await expect(say("Two.", { model })).rejects.toThrow(OVERFLOW.message);
  expect(model.doStreamCalls).toHaveLength(1);
  expect(errors).toHaveLength(1);
  expect((await stored()).at(-1)).toMatchObject({ stopReason: "error", content: [text("Half")] });
});

test.each(["never read", "left halfway"])("a stream that is %s still ends its turn", async (how) => {
  const { sessions, say, stored } = stage(true);
  const model = streaming([start, ...Array(50).fill(delta("a")), ...end]);
  const result = await streamTurn(sessions, "chat", { model, prompt: "Go." });
  if (how === "left halfway") for await (const _ of result.textStream) break;
  await say("Next.");
  expect((await stored())[1]).toMatchObject({ stopReason: "stop", content: [text("a".repeat(50))] });
});

test("an abort keeps what the user saw", async () => {
  const { sessions, stored } = stage(true);
  const controller = new AbortController();
  const result = await streamTurn(sessions, "chat", {
    model: stalling(),
    prompt: "Go.",
    abortSignal: controller.signal,
  });
  for await (const _ of result.textStream) controller.abort("Stop.");
  await expect(result.turn).rejects.toBe("Stop.");
  expect((await stored())[1]).toMatchObject({ stopReason: "aborted", content: [text("Half")] });
});

test("the SDK's timeout ends the turn", async () => {
  const { say } = stage(true);
  await expect(say("Go.", { model: stalling(), timeout: { chunkMs: 20 } })).rejects.toMatchObject({
    name: "TimeoutError",
  });
  expect((await say("Next.")).text).toBe("Done.");
});

test("abort from another manager stops the call, ends the stream and keeps what the user saw", async () => {
  const { sessions, other, stored } = stage(true);
  const model = stalling();
  const result = await streamTurn(sessions, "chat", { model, prompt: "Go." });
  for await (const _ of result.textStream) await other.abort("chat");
  await expect(result.turn).rejects.toMatchObject({ code: "TURN_ABORTED" });
  expect(model.doStreamCalls[0].abortSignal?.aborted).toBe(true);
  expect((await stored()).slice(1)).toMatchObject([{ stopReason: "aborted", content: [text("Half")] }]);
});

test("a stream that breaks after the answer is stored does not fail the turn", async () => {
  const { say, sessions, agent } = stage(true);
  const breaking = () =>
    new TransformStream({
      transform(part, controller) {
        if (part.type === "finish") throw new Error("Broken.");
        controller.enqueue(part);
      },
    });
  const result = await streamTurn(sessions, "chat", { ...agent, prompt: "Go.", experimental_transform: breaking });
  expect(await result.turn).toMatchObject({ kind: "reply", text: "Done." });
  expect((await say(null)).turn.kind).toBe("idle");
});

test("no tool starts if the stream fails after its finish", async () => {
  const { say, runs } = stage(true);
  const model = streaming([call("a"), { type: "finish", ...finish }, { type: "error", error: new Error("Lost.") }]);
  await expect(say("Go.", { model })).rejects.toThrow("Lost.");
  expect(runs).toEqual([]);
});
