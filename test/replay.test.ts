import { createSessionManager, type Llm, memoryStorage, promptTokens } from "threadkeep";
import { scriptedLlm, strictProvider } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { Player, readTurns } from "../src/cli/simulate/replay.js";
import { APIS, MODELS, modeOf } from "./hygiene/support.js";
import { unaccountedFor } from "./support/coverage.js";
import { cheapCount } from "./support/harness.js";
import { sharedFile } from "./support/shared-data.js";

const path = sharedFile("data/coding-session.jsonl");
const turns = path ? await readTurns(path) : [];
const messages = turns.flatMap(({ input, rest }) => [input, ...rest]);
const frame = {
  system: "You are a coding agent. Read before you edit.",
  tools: ["read", "write", "edit", "bash"].map((name) => ({
    name,
    description: `The ${name} tool`,
    parameters: { type: "object" },
  })),
};

async function replay(contextWindow: number, summarise: Llm, tokenRatio: number) {
  const player = new Player();
  const provider = strictProvider({ contextWindow, tokenRatio, reply: player.reply });
  const summariser = strictProvider({ contextWindow, tokenRatio, reply: summarise });
  const sessions = createSessionManager({
    storage: memoryStorage(),
    model: { id: "test/replay", contextWindow },
    llm: summariser,
  });
  for (const turn of turns) await player.play(sessions, "replay", turn, provider, frame);
  const session = sessions.open("replay");
  const { compactionCount, provisional } = await session.status();
  const refused = provider.stats.refusedForSize + summariser.stats.refusedForSize;
  const accepted = provider.stats.accepted + summariser.stats.accepted;
  console.log(`window ${contextWindow}: ${accepted} requests, ${refused} refused, ${compactionCount} compactions`);

  expect(provider.stats.accepted).toBe(messages.filter(({ role }) => role === "assistant").length);
  expect(provider.stats.invalid + summariser.stats.invalid).toBe(0);
  expect(refused / accepted).toBeLessThan(0.01);
  const stored = (await session.history({ limit: Infinity })).filter(({ type }) => type === "message");
  expect(stored).toHaveLength(messages.length);
  return { context: (await session.context()).messages, compactionCount, provisional };
}

describe.skipIf(!path)("a real coding session", () => {
  // At the ratio of a recent Claude tokenizer, this transcript fills even the largest window.
  const windows = [
    [8192, 1.2],
    [32_768, 1.2],
    [200_000, 1.5],
  ];

  test.each(windows)("replays in a window of %i, and every message is kept or summarised", async (window, ratio) => {
    const summarise = scriptedLlm(() => "The user and the assistant worked on themes. ".repeat(20));
    const { context, compactionCount } = await replay(window, summarise, ratio);
    expect(compactionCount).toBeGreaterThan(0);
    expect(unaccountedFor(messages, context, summarise.requests)).toEqual([]);
  });

  test.each(windows)("finishes in a window of %i with a summariser that always throws", async (window, ratio) => {
    const { provisional } = await replay(window, () => Promise.reject(new Error("503 Service Unavailable")), ratio);
    expect(provisional).toBe(true);
  });

  const switches = APIS.map((api, index) => [api, APIS[(index + 3) % APIS.length]]);

  test.each([...APIS.map((api) => [api, api]), ...switches])("replays cleanly on %s, then on %s", async (...apis) => {
    const contextWindow = 32_768;
    const player = new Player();
    const [first, second] = apis.map((api) => ({
      model: { ...MODELS[api], contextWindow },
      llm: strictProvider({ ...modeOf(api), contextWindow, countTokens: cheapCount, reply: player.reply }),
    }));
    const llm = strictProvider({ api: apis[0], contextWindow, countTokens: cheapCount });
    const sessions = createSessionManager({
      storage: memoryStorage(),
      model: first.model,
      llm,
      tokenCounter: cheapCount,
    });
    for (const [index, turn] of turns.entries()) {
      const { model, llm: provider } = index < turns.length / 2 ? first : second;
      await player.play(sessions, "replay", turn, provider, { ...frame, model });
    }
    for (const { stats } of [first.llm, second.llm, llm])
      expect(stats).toMatchObject({ invalid: 0, refusedForSize: 0 });
    expect(first.llm.stats.accepted + second.llm.stats.accepted).toBe(
      messages.filter(({ role }) => role === "assistant").length,
    );
    expect(llm.stats.accepted).toBeGreaterThan(0);
  });

  test("estimates the tokens that tool results add to within 5% at the median and 15% at p95", async () => {
    const model = { id: "anthropic/claude-sonnet-4-5", contextWindow: 1_000_000 };
    const session = createSessionManager({ storage: memoryStorage(), model, llm: "offline" }).open("estimate");
    const errors: number[] = [];
    let before: number | undefined;
    for (const message of messages) {
      if (message.role === "assistant") {
        const prompt = promptTokens(message.usage);
        if (before !== undefined && prompt - before > 200) {
          errors.push(Math.abs((await session.context()).tokens - prompt) / (prompt - before));
        }
        before = message.stopReason === "toolUse" ? prompt + (message.usage?.output ?? 0) : undefined;
      } else if (message.role !== "toolResult") before = undefined;
      await session.append(message);
    }
    errors.sort((a, b) => a - b);
    const [median, p95] = [0.5, 0.95].map((share) => errors[Math.floor(errors.length * share)]);
    console.log(`estimate over ${errors.length} steps: median ${median.toFixed(3)}, p95 ${p95.toFixed(3)}`);
    expect(errors.length).toBeGreaterThan(50);
    expect(median).toBeLessThan(0.05);
    expect(p95).toBeLessThan(0.15);
  });
});
