import { MockLanguageModelV4 } from "ai/test";
import { createSessionManager, memoryStorage } from "threadkeep";
import { aiSdkLlm } from "threadkeep/ai-sdk";
import { describe, expect, test } from "vitest";
import { finish, OVERFLOW, stage, text } from "./stage.js";

class Listener {
  readonly names: string[] = [];
  readonly prompts: unknown[] = [];
  readonly ids = new Set();
  onStepStart() {
    this.names.push("step");
  }
  onLanguageModelCallStart({ messages, functionId }) {
    this.names.push("call");
    this.prompts.push(messages);
    this.ids.add(functionId);
  }
  executeLanguageModelCall({ execute }) {
    this.names.push("execute");
    return execute();
  }
  onEnd() {
    this.names.push("end");
  }
}

describe.each([false, true])("streaming: %s", (stream) => {
  test("telemetry has each prompt that was sent", async () => {
    const { say, sent } = stage(stream, [[text("One. ".repeat(4000))], OVERFLOW]);
    await say("First");
    const listener = new Listener();
    await say("Second", { telemetry: { integrations: listener } });
    expect(listener.prompts).toEqual(sent.slice(1).map(({ prompt }) => prompt));
    expect(listener.names.join(" ")).toBe("step call execute call execute end");
  });

  test("an operation starts with its first prompt, and starts even if none is sent", async () => {
    const { say, sent } = stage(stream);
    await say("First");
    const starts: unknown[] = [];
    const telemetry = { integrations: { onStart: ({ messages }) => void starts.push(messages) } };
    await say("Second", { telemetry });
    expect(starts).toEqual([sent[1].prompt]);
    const prepareStep = () => Promise.reject(new Error("No step"));
    await expect(say("Third", { telemetry, prepareStep, onError() {} })).rejects.toThrow();
    expect(starts).toHaveLength(2);
  });

  test("without recordInputs it has no history", async () => {
    const { say } = stage(stream);
    await say("First");
    const listener = new Listener();
    await say("Second", { telemetry: { integrations: listener, recordInputs: false } });
    expect(listener.prompts).toHaveLength(1);
    expect(JSON.stringify(listener.prompts)).not.toContain("First");
  });
});

test("telemetry has the calls for a summary", async () => {
  const model = new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const headings = new Set(JSON.stringify(prompt).match(/## [\w ]+/g));
      return { content: [text([...headings].join("\nLisbon.\n"))], warnings: [], ...finish } as never;
    },
  });
  const listener = new Listener();
  const sessions = createSessionManager({
    storage: memoryStorage(),
    model: { id: "test/agent", contextWindow: 100_000 },
    llm: aiSdkLlm(model, { telemetry: { integrations: listener as never } }),
  });
  const session = sessions.open("chat");
  await session.append([
    { role: "user", content: "Tell me of Lisbon. ".repeat(300) },
    { role: "assistant", content: "It is steep." },
  ]);
  await session.compact();
  await sessions.close();
  expect(listener.ids).toContain("threadkeep.summary");
  expect(listener.prompts).toEqual(
    model.doGenerateCalls.map(({ prompt }) => prompt.filter((m) => m.role !== "system")),
  );
});
