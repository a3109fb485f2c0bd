import OpenAI from "openai";
import { countTokens, createSessionManager, promptTokens, textOf } from "threadkeep";
import { openaiLlm } from "threadkeep/openai";
import { expect, test } from "vitest";
import { llamaLauncher, startLlama } from "./support/llama.js";
import { tempDir } from "./support/temp-dir.js";

const SENTENCE = "The harbour office asked whether the morning ferry could carry another pallet of oranges. ";

// With the server's default sampling the tiny model never stops by itself, so each of its summaries is cut off.
// With top_p at 1 it does stop, and its noise is accepted as a summary.
const cases = [
  { contextWindow: 4096, params: {}, summaries: "provisional" },
  { contextWindow: 4096, params: { top_p: 1 }, summaries: "modelSummaries" },
  { contextWindow: 16_384, params: { top_p: 1 }, summaries: "modelSummaries" },
] as const;

test.skipIf(!llamaLauncher).each(cases)(
  "100 turns finish against llama.cpp in a window of $contextWindow, with $summaries",
  async ({ contextWindow, params, summaries }) => {
    const llm = openaiLlm(new OpenAI({ baseURL: await startLlama(contextWindow), apiKey: "none", maxRetries: 0 }), {
      params,
    });
    // The tiny model writes noise, which has none of the headings that safeguard mode asks for in a large window.
    const config = contextWindow > 4096 ? { compaction: { mode: "default" as const } } : {};
    const sessions = createSessionManager({ dir: tempDir(), model: { id: "local/tiny", contextWindow }, llm, config });
    const counts = { refused: 0, modelSummaries: 0, provisional: 0 };
    sessions.on("overflow", () => counts.refused++);
    sessions.on("after_compaction", ({ provisional }) => counts[provisional ? "provisional" : "modelSummaries"]++);

    const ratios: number[] = [];
    for (let turn = 1; turn <= 100; turn++) {
      const text = `${turn === 1 ? "My booking is BK-20417." : ""} Turn ${turn}. ${SENTENCE.repeat(1 + ((turn * 7) % 12))}`;
      await sessions.turn("llama", text, async (session) => {
        const { usage } = await session.step(llm, { system: "You are a helpful assistant." });
        if (turn === 1) ratios.push(promptTokens(usage) / countTokens(text));
      });
    }

    const session = sessions.open("llama");
    const { messages } = await session.context();
    const stored = await session.history({ limit: 1000 });
    await sessions.close();
    console.log(`llama.cpp, window ${contextWindow}:`, counts);
    expect(ratios[0]).toBeGreaterThan(4);
    expect(stored.filter(({ type }) => type === "message")).toHaveLength(200);
    expect(counts[summaries]).toBeGreaterThan(0);
    expect(counts.refused).toBeLessThan(3);
    expect(textOf(messages[0])).toContain("BK-20417");
  },
  900_000,
);
