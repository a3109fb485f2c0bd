import { isStepCount, simulateStreamingMiddleware, tool, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { createSessionManager, type ModelSpec } from "threadkeep";
import { type AiSdkTurnOptions, generateTurn, streamTurn } from "threadkeep/ai-sdk";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { tempDir } from "../../support/temp-dir.js";
import { countBytes } from "../support/driver.js";

type ManagerOptions = Parameters<typeof createSessionManager>[0];

export const text = (words: string) => ({ type: "text", text: words });
export const call = (id: string, toolName = "lookup", rest = {}) => ({
  type: "tool-call",
  toolCallId: id,
  toolName,
  input: JSON.stringify({ query: id }),
  ...rest,
});
export const finish = {
  finishReason: { unified: "stop", raw: "stop" },
  usage: { inputTokens: { total: 100, cacheRead: 30 }, outputTokens: { total: 5 } },
};
export const OVERFLOW = new Error("prompt is too long: 9000 tokens > 8000 maximum");

/** Two managers over one folder take turns, so whatever a model is sent has been read back from disk. */
export function stage(
  stream: boolean,
  answers: Array<object[] | Error> = [],
  spec: Partial<ModelSpec> = {},
  config: ManagerOptions["config"] = {},
) {
  const dir = tempDir();
  const [sessions, other] = [0, 1].map(() =>
    createSessionManager({
      dir,
      model: { id: "test/agent", contextWindow: 100_000, ...spec },
      llm: "offline",
      commands: {},
      config,
      tokenCounter: countBytes,
    }),
  );
  onTestFinished(async () => void (await Promise.all([sessions.close(), other.close()])));
  const mock = new MockLanguageModelV4({
    supportedUrls: { "*/*": [/^/] },
    doGenerate: async () => {
      const content = answers.shift() ?? [text("Done.")];
      if (content instanceof Error) throw content;
      return { content, warnings: [], ...finish } as never;
    },
  });
  const runs: string[] = [];
  const lookup = tool({
    inputSchema: z.object({ query: z.string() }),
    execute: async ({ query }) => ({ found: runs.push(query) }),
  });
  const errors: unknown[] = [];
  const agent = {
    model: wrapLanguageModel({ model: mock, middleware: simulateStreamingMiddleware() }),
    tools: { lookup, pay: lookup },
    stopWhen: isStepCount(9),
    onError: ({ error }: { error: unknown }) => void errors.push(error),
  };
  let turns = 0;
  async function say(input: string | object | null, settings = {}, options: AiSdkTurnOptions = {}) {
    const all = { ...agent, prompt: typeof input === "string" ? input : input ? [input] : undefined, ...settings };
    const result = await (stream ? streamTurn : generateTurn)(
      turns++ % 2 ? other : sessions,
      "chat",
      all as never,
      options,
    );
    return {
      turn: await result.turn,
      text: await result.text,
      content: await result.content,
      usage: await result.usage,
    };
  }
  const stored = async () =>
    (await sessions.open("chat").history()).flatMap((entry) => (entry.type === "message" ? entry.message : []));
  const roles = async () => (await stored()).map(({ role }) => role).join(" ");
  return { dir, sessions, other, agent, lookup, say, runs, errors, stored, roles, sent: mock.doGenerateCalls };
}
