import OpenAI from "openai";
import { createSessionManager, type Llm, memoryStorage, promptTokens } from "threadkeep";
import { openaiLlm } from "threadkeep/openai";
import { expect, test } from "vitest";
import { Sizer } from "../../src/budget/sizer.js";
import { PrefixCache } from "../../src/cli/simulate/prefix-cache.js";
import { Player } from "../../src/cli/simulate/replay.js";
import { llamaLauncher, startLlama } from "../support/llama.js";
import { workload } from "./workloads.js";

test.skipIf(!llamaLauncher)(
  "the predicted cache hits agree with llama.cpp's cached_tokens, across batches",
  async () => {
    const client = new OpenAI({ baseURL: await startLlama(16_384), apiKey: "none", maxRetries: 0 });
    const server = openaiLlm(client, { params: { top_p: 1 } });
    // The tiny model's tokens are about one byte each.
    const tokenCounter = (text: string): number => Buffer.byteLength(text);
    const cache = new PrefixCache(new Sizer(tokenCounter), Infinity);
    const player = new Player();
    const shares: Array<{ predicted: number; seen: number }> = [];
    const llm: Llm = async (request) => {
      const { usage } = await server({ ...request, maxTokens: 1 });
      const { cacheRead, cacheWrite } = cache.send(request, 0);
      shares.push({
        predicted: cacheRead / (cacheRead + cacheWrite),
        seen: (usage?.cacheRead ?? 0) / promptTokens(usage),
      });
      return player.reply(request);
    };
    const sessions = createSessionManager({
      storage: memoryStorage(),
      model: { id: "local/tiny", contextWindow: 100_000 },
      llm: "offline",
      tokenCounter,
      config: {
        contextPruning: { mode: "economy" },
        models: { "local/tiny": { prices: { cacheRead: 0.5, cacheWrite: 1 } } },
      },
    });
    const batches: number[] = [];
    sessions.on("prune", () => batches.push(shares.length));
    for (const turn of workload({ steps: 40, callsPerTurn: [4, 8], result: [30, 60], user: [3, 8], answer: [3, 8] }, 1))
      await player.play(sessions, "llama", turn, llm, { system: "You are a careful agent. ".repeat(10) });
    await sessions.close();

    const errors = shares.map(({ predicted, seen }) => Math.abs(predicted - seen));
    const mean = errors.reduce((sum, error) => sum + error) / errors.length;
    console.log({ mean, worst: Math.max(...errors), atBatches: batches.map((at) => shares[at]) });
    expect(batches.length).toBeGreaterThan(1);
    expect(shares.flatMap(({ seen }, at) => (at > 8 && seen < 0.7 ? at : []))).toEqual(batches);
    expect(mean).toBeLessThan(0.02);
    expect(Math.max(...errors)).toBeLessThan(0.1);
  },
  120_000,
);
