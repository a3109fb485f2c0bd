import type { ConfigInput, Llm } from "threadkeep";
import { toolCall } from "threadkeep/testing";
import { expect, test } from "vitest";
import { cheapCount, filler, harness } from "../support/harness.js";

const MINUTE = 60_000;
const CLAUDE = "anthropic/claude-sonnet-4-6";

test.each([
  [CLAUDE, 60],
  ["amazon-bedrock/us.anthropic.claude-opus-4-5-20251101-v1:0", 60],
  ["google-vertex/claude-sonnet-4-5@20250929", 60],
  ["openrouter/anthropic/claude-sonnet-4.6", 60],
  ["openai/gpt-5.6", 30],
  ["openai/gpt-5", 10],
  ["google/gemini-3-pro", 5],
])("%s is asked for %i minutes in every mode", async (id, minutes) => {
  for (const mode of ["off", "cache-ttl", "economy"] as const) {
    const { session } = harness({ model: { id, contextWindow: 8000 }, config: { contextPruning: { mode } } });
    await session.append({ role: "user", content: "Hi." });
    expect((await session.prepare()).cacheLife).toBe(minutes * MINUTE);
  }
});

interface Provider {
  id: string;
  /** How many minutes its cache really lives. */
  life: number;
  write: number;
  states?: boolean;
  ttl?: string;
}

async function bill(
  contextPruning: ConfigInput["contextPruning"],
  { id, life, write, states }: Provider,
  pause: number,
) {
  const { sessions, clock } = harness({ model: { id, contextWindow: 200_000 }, config: { contextPruning } });
  let [total, cached, cachedAt] = [0, "", 0];
  const llm: Llm = async ({ messages }) => {
    const sent = messages.map(({ content }) => JSON.stringify(content)).join();
    const cacheRead = clock.now() - cachedAt < life * MINUTE && sent.startsWith(cached) ? cheapCount(cached) : 0;
    const cacheWrite = cheapCount(sent) - cacheRead;
    [total, cached, cachedAt] = [total + cacheRead * 0.1 + cacheWrite * write, sent, clock.now()];
    return {
      role: "assistant",
      content: [messages.at(-1)?.role === "user" ? toolCall("read") : { type: "text", text: "OK." }],
      usage: { input: 0, output: 1, cacheRead, cacheWrite },
      ...(states && { cacheLife: life * MINUTE }),
    };
  };
  for (let turn = 0; turn < 20; turn++, clock.advance(pause * MINUTE)) {
    await sessions.turn("chat", filler(400), async (session) => {
      const [{ id: toolCallId }] = (await session.step(llm)).content as Array<{ type: string; id: string }>;
      await session.append({ role: "toolResult", toolCallId, content: filler(1500) });
      await session.step(llm);
    });
  }
  return total;
}

test.each<Provider>([
  { id: CLAUDE, life: 60, write: 2 },
  { id: CLAUDE, life: 5, write: 1.25, ttl: "10m" },
  { id: CLAUDE, life: 60, write: 2, ttl: "5m", states: true },
  { id: CLAUDE, life: 5, write: 1.25, states: true },
  { id: "openai/gpt-5", life: 60, write: 1 },
  { id: "deepseek/chat", life: 1440, write: 1 },
])("economy loses no more than its stake at any pace, and gains once the cache is cold: %j", async (provider) => {
  for (const pause of [1, 7, 20, 90]) {
    const off = await bill({ mode: "off", ttl: provider.ttl }, provider, pause);
    const economy = await bill({ mode: "economy", ttl: provider.ttl }, provider, pause);
    expect(economy / off, `every ${pause} minutes`).toBeLessThan(pause > provider.life ? 0.8 : 1.04);
  }
});
